"""The worked examples of `guided`. They are the same whatever the tools, so that a server reads them once."""

from typing import NamedTuple

from bot.agent.instructions import NOT_KNOWN_MARK
from ponderbot.types import Json


class Result(NamedTuple):
    call: str
    text: str
    follow_up: str = ""  # the question that the call was made for, unless it was the first


class FirstChoice(NamedTuple):
    question: str
    tools: str  # the names to choose from, with spaces between them
    about: str  # what the question names, from which a look-up can start
    kind: str
    call: tuple[str, Json] | None = None
    language: str = "English"


class FollowUp(NamedTuple):
    question: str
    about: str
    kind: str
    call: tuple[str, Json]


class NextChoice(NamedTuple):
    results: tuple[Result, ...]
    question: str
    found: str  # what the model makes of the last result
    asks_for: str
    follow_up: FollowUp | None = None


class Answer(NamedTuple):
    results: tuple[Result, ...]
    question: str
    text: str
    language: str = "English"


_NUTS = "Mia buys 3 bags of 24 nuts. She eats 7 and gives half a bag to Ben. How many are left?"
_FARES = "A bus ride costs $4. A train ride costs 3 times as much. What do 5 bus and 2 train rides cost?"
_LINK = "https://norby.example/news"
_STAY = "What do 6 nights at the hotel Luna cost?"
_LUNA = Result("hotel Luna", "238 rooms, 74 a night")
_BOTH = "How many rooms do the hotels Luna and Rex have together?"
_FLOORS = "Quanti piani ha l'hotel Rex?"
_REX = Result("hotel Rex", "4 floors, 62 rooms", "How many rooms has Rex?")
_SHIP = "Which language is spoken where the captain of the ship Skarn lives?"
_FERRY = Result("ship Skarn", "90 seats, 68 booked, captain Ida Voss")
_CAPTAIN = Result("person Ida Voss", "Age 51, lives in Norby", "Where does Ida Voss live?")
_TRAINER = "Which town is the trainer of Paper Moons' singer from?"
_SONG = Result("search Paper Moons", "Paper Moons: A song of 1974, written by Al Reed and sung by Nina Holt.")
_SINGER = Result(
    "search Nina Holt",
    "Nina Holt: A singer from Perth. She studied under Max Oren.",
    "Who trained Nina Holt?",
)

FIRST_CHOICES = (
    FirstChoice(_SHIP, "person ship town", "Skarn", "ship", ("ship", {"name": "Skarn"})),
    FirstChoice("Quelle est la capitale du Pérou ?", "hotel booking", "Pérou", "common fact", None, "French"),
    FirstChoice(_STAY, "calculator hotel", "Luna", "hotel", ("hotel", {"name": "Luna"})),
    FirstChoice(
        "Take 45 from 310, then double it.",
        "calculator ship",
        "310 and 45",
        "sum",
        ("calculator", {"expression": "(310 - 45) * 2"}),
    ),
    FirstChoice(
        "Ist Norby größer als Alsby?",
        "weather gazetteer",
        "Norby",
        "town",
        ("gazetteer", {"query": "Norby"}),
        "German",
    ),
    FirstChoice("How do you spell 'colour' in America?", "web_search town", "colour", "word"),
    FirstChoice("Who owns the hotel Rex?", "get_hotel_prices", "Rex", "hotel"),
    FirstChoice(
        "Where did the band that won the 2027 Lyra Award record its first album?",
        "dates find_articles",
        "Lyra Award",
        "award",
        ("find_articles", {"query": "Lyra Award 2027"}),
    ),
    FirstChoice(_NUTS, "calculator", "nuts", "riddle"),
    FirstChoice(
        f"What does {_LINK} say?", "web_search read_page", _LINK, "link", ("read_page", {"url": _LINK})
    ),
    FirstChoice(
        "How many hours are left until 18:00?",
        "clock hotel",
        "18:00",
        "time span",
        ("clock", {"expression": "now to 18:00"}),
    ),
    FirstChoice(
        "Who wrote the play Paper Moons?",
        "library",
        "Paper Moons",
        "play",
        ("library", {"query": "Paper Moons"}),
    ),
    FirstChoice("At what temperature does water boil?", "weather library", "water", "common fact"),
    FirstChoice(_FLOORS, "hotel guest", "Rex", "hotel", ("hotel", {"name": "Rex"}), "Italian"),
    FirstChoice(
        "Which guest has the room in booking 5120?",
        "guest booking",
        "5120",
        "booking",
        ("booking", {"id": 5120}),
    ),
)
NEXT_CHOICES = (
    NextChoice((_REX,), _FLOORS, "Rex has 4 floors.", "a number of floors"),
    NextChoice(
        (_LUNA,),
        _STAY,
        "One night costs 74.",
        "a total price",
        FollowUp("What is 6 times 74?", "", "sum", ("calculator", {"expression": "6 * 74"})),
    ),
    NextChoice(
        (Result("tank T2", "holds 875 litres, 316 used"),),
        "How many litres are left in tank T2?",
        "It holds 875 litres, and 316 are used.",
        "a difference",
        FollowUp("What is 875 minus 316?", "", "sum", ("calculator", {"expression": "875 - 316"})),
    ),
    NextChoice(
        (_SONG,),
        _TRAINER,
        "The singer is Nina Holt.",
        "a town",
        FollowUp(_SINGER.follow_up, "Nina Holt", "singer", ("search", {"query": "Nina Holt"})),
    ),
    NextChoice(
        (_SONG, _SINGER),
        _TRAINER,
        "The trainer is Max Oren.",
        "a town",
        FollowUp("Which town is Max Oren from?", "Max Oren", "trainer", ("search", {"query": "Max Oren"})),
    ),
    NextChoice(
        (_FERRY, _CAPTAIN), "Where does the Skarn's captain live?", "Ida Voss lives in Norby.", "a town"
    ),
    NextChoice(
        (_LUNA,),
        _BOTH,
        "Luna has 238 rooms.",
        "a total of rooms",
        FollowUp(_REX.follow_up, "Rex", "hotel", ("hotel", {"name": "Rex"})),
    ),
    NextChoice(
        (_LUNA, _REX),
        _BOTH,
        "Rex has 62 rooms.",
        "a total of rooms",
        FollowUp("What is 238 plus 62?", "", "sum", ("calculator", {"expression": "238 + 62"})),
    ),
    NextChoice(
        (Result("journey 06:40 to 09:15", "155 minutes (2 hours, 35 minutes)"),),
        "How many minutes are there between 06:40 and 09:15?",
        "There are 155 minutes.",
        "a number of minutes",
    ),
    NextChoice(
        (Result("booking 5120", '{"room": 12, "guest": "G-71", "nights": 3}'),),
        "What is the phone number of the guest with booking 5120?",
        "The guest is G-71.",
        "a phone number",
        FollowUp("What is the phone number of G-71?", "G-71", "guest", ("guest", {"id": "G-71"})),
    ),
    NextChoice(
        (_FERRY,),
        _SHIP,
        "The captain is Ida Voss.",
        "a language",
        FollowUp(_CAPTAIN.follow_up, "Ida Voss", "person", ("person", {"name": "Ida Voss"})),
    ),
    NextChoice(
        (_FERRY, _CAPTAIN),
        _SHIP,
        "Ida Voss lives in Norby.",
        "a language",
        FollowUp("Which language is spoken in Norby?", "Norby", "town", ("town", {"name": "Norby"})),
    ),
)
ANSWERS = (
    Answer(
        (Result("loan 4410", "null"),),
        "Who took out loan 4410?",
        f"I could not find that loan. {NOT_KNOWN_MARK}",
    ),
    Answer((), "Who leads the league today?", f"I don't have that information. {NOT_KNOWN_MARK}"),
    Answer((_REX,), _FLOORS, "L'hotel Rex ha 4 piani.", "Italian"),
    Answer((), "Which planet is the largest?", "Jupiter is the largest planet."),
    Answer((_FERRY,), "Quanti anni ha Ida Voss?", f"La sua età non è indicata. {NOT_KNOWN_MARK}", "Italian"),
    Answer(
        (Result("library Grey Tides", "Nothing fits."),),
        "Who wrote the play Grey Tides?",
        f"I could not find that play. {NOT_KNOWN_MARK}",
    ),
    Answer((_LUNA,), _STAY, "One night costs 74, so 6 nights cost 6 * 74 = 444."),
    Answer(
        (_FERRY,),
        "A class books 15 seats on the Skarn. How many are booked then?",
        "68 seats were booked, so now 68 + 15 = 83 seats are booked.",
    ),
    Answer(
        (_CAPTAIN,), "How many months old is Ida Voss?", "She is 51 years old, which is 51 * 12 = 612 months."
    ),
    Answer(
        (),
        _NUTS,
        "Mia buys 3 * 24 = 72 nuts.\nHalf a bag is 24 / 2 = 12 nuts.\nSo 72 - 7 - 12 = 53 nuts are left.",
    ),
    Answer(
        (),
        _FARES,
        "A train ride costs 3 * 4 = 12 dollars.\n5 bus rides cost 5 * 4 = 20 dollars.\n"
        "2 train rides cost 2 * 12 = 24 dollars.\nTogether they cost 20 + 24 = 44 dollars.",
    ),
)
