"""A made-up insurer's claims, policies and brokers. An unknown name is an error."""

from ponderbot import tool
from tests.benchmarks.accuracy.chains.directory import find

CLAIMS = {
    "cl-204": "water damage of 6,480 euros, under policy P-19",
    "cl-377": "a theft of 2,135 euros, under policy P-46",
    "cl-590": "storm damage of 11,920 euros, under policy P-83",
}
POLICIES = {
    "p-19": "held by Maren Eide, 58 euros a month, sold by Victor Lam",
    "p-46": "held by Kofi Mensah, 34 euros a month, sold by Irene Popov",
    "p-83": "held by Dana Ruiz, 91 euros a month, sold by Hugo Stein",
}
BROKERS = {
    "victor lam": "office in Bergen, phone 555-0142",
    "irene popov": "office in Tromso, phone 555-0177",
    "hugo stein": "office in Stavanger, phone 555-0109",
}


@tool
def get_claim(claim_id: str) -> str:
    """Get a claim's cause, amount and policy."""
    return find(CLAIMS, claim_id)


@tool
def get_policy(policy_id: str) -> str:
    """Get a policy's holder, premium and broker."""
    return find(POLICIES, policy_id)


@tool
def get_broker(name: str) -> str:
    """Get a broker's office and phone."""
    return find(BROKERS, name)
