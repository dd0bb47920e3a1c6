import pytest

from bot.core.steps import Call
from bot.gate.binding import bind
from ponderbot.definition import ToolError
from tests.rig import ALICE
from tests.standins.tool_context import use
from tools.core.arguments import parse_arguments
from tools.ops.packs.kubernetes.listing import Health, parse_listing

PACK = '[packs.kubernetes]\nnamespaces = ["shop", "blog"]\n'


@pytest.mark.parametrize(
    ("typed", "ran"),
    [
        ("k8s_get pods", "get pods --namespace=shop --output=wide"),
        (
            "k8s_get jobs blog sync",
            "get jobs --namespace=blog --output=wide --field-selector=metadata.name=sync",
        ),
        ("k8s_describe pods web-1", "describe pods web-1 --namespace=shop"),
        ("k8s_logs web-1 blog 5", "logs web-1 --namespace=blog --tail=5 --previous=false"),
        (
            "k8s_logs deployment/web container=app previous=yes",
            "logs deployment/web --namespace=shop --tail=100 --container=app --previous=true",
        ),
        (
            "k8s_logs web-1 since=10m",
            "logs web-1 --namespace=shop --tail=100000 --previous=false --since=10m",
        ),
        ("k8s_undo db shop 3 statefulsets", "rollout undo statefulsets/db --namespace=shop --to-revision=3"),
        ("k8s_restart web blog", "rollout restart deployments/web --namespace=blog"),
        ("k8s_scale db 0 shop statefulsets", "scale statefulsets/db --replicas=0 --namespace=shop"),
    ],
)
async def test_what_kubectl_is_given(declare, programs, typed, ran):
    programs.add("kubectl")
    name, _, line = typed.partition(" ")
    tool = (await declare(PACK + 'context = "prod"'))[name]
    await use(tool, **parse_arguments(tool, line))
    assert programs.calls() == [["kubectl", "--context=prod", *ran.split()]]


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("k8s_get", {"kind": "secrets"}, "kind must be one of"),
        ("k8s_get", {"kind": "pods,secrets"}, "kind must be one of"),
        ("k8s_get", {"kind": "pods", "name": "secret/db"}, "name must match"),
        ("k8s_get", {"kind": "pods", "name": "-A"}, "name must match"),
        ("k8s_describe", {"kind": "configmaps", "name": "a"}, "kind must be one of"),
        ("k8s_logs", {"pod": "a", "namespace": "kube-system"}, "one of: shop, blog"),
        ("k8s_get", {"kind": "pods", "selector": "--raw=/api/v1/secrets"}, "selector must match"),
        ("k8s_logs", {"pod": "secret/db"}, "pod must match"),
        ("k8s_logs", {"pod": "a", "since": "1h --follow"}, "since must match"),
        ("k8s_rollout", {"name": "--filename=a"}, "name must match"),
        ("k8s_undo", {"name": "a", "namespace": "shop", "kind": "secrets"}, "kind must be one of"),
        ("k8s_restart", {"name": "web"}, "namespace is missing"),
        ("k8s_scale", {"name": "web", "replicas": 21, "namespace": "shop"}, "from 0 to 20"),
    ],
)
async def test_secrets_and_other_namespaces_are_out_of_reach(declare, name, arguments, complaint):
    with pytest.raises(ToolError, match=complaint):
        (await declare(PACK))[name].validate(arguments)


async def test_the_status_covers_every_namespace_even_if_nodes_are_forbidden(declare, programs):
    programs.add("kubectl", '[ "$2" = nodes ] && { echo Forbidden; exit 1; }; echo "$2 are fine"')
    status = await use((await declare(PACK))["k8s_status"])
    assert "# Nodes\nCould not be read. Exit status 1.\nForbidden" in status
    assert status.startswith("Nothing that could be read is unhealthy.")
    assert all(f"# Pods in {name}\npods are fine" in status for name in ("shop", "blog"))


async def test_kubectl_gets_its_own_variables_only(declare, programs, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    programs.add("kubectl", 'echo "$KUBECONFIG $CLOUD $OPENAI_API_KEY"')
    tools = await declare(PACK + 'kubeconfig = "kube.yaml"\nenv.CLOUD = "${TOKEN}"')
    assert await use(tools["k8s_logs"], pod="a") == f"{tmp_path}/kube.yaml [secret]"


async def test_opening_the_reads_does_not_open_the_writes(declare):
    tools = await declare(PACK + 'role = "everyone"\napproval = "second-person"')
    rights = {name: (tool.effect, tool.role, tool.approval) for name, tool in tools.items()}
    writes = {rights.pop(name) for name in ("k8s_restart", "k8s_scale", "k8s_undo")}
    assert writes == {("write", "ops", "second-person")}
    assert set(rights.values()) == {("read", "everyone", "none")}
    assert (await declare(PACK + "read_only = true")).keys() == rights.keys()


async def test_the_status_has_time_for_calls_that_must_wait_their_turn(declare):
    tools = await declare('[packs.kubernetes]\nnamespaces = ["a", "b", "c"]\ntimeout_seconds = 30')
    assert tools["k8s_status"].seconds > 2 * 30


async def test_the_first_releases_open_cards_still_hold(declare):
    more = 'context = "prod"\nkubeconfig = "/etc/kube.yaml"\nenv.CLOUD = "a"\napproval = "second-person"'
    tools = await declare(PACK + more)
    cards = [bind(Call(id="", tool=name, arguments={}), tools[name]) for name in ("k8s_restart", "k8s_scale")]
    assert [card.definition[:16] for card in cards] == ["323a68723d890e26", "4d8c85ea72f1a7e4"]


async def test_a_mistyped_option_is_named(declare):
    with pytest.raises(ToolError, match=r"There is no parameter after\."):
        parse_arguments((await declare(PACK))["k8s_logs"], "deployment/payments after=10m")


async def test_a_selector_stays_one_argument(declare, programs):
    programs.add("kubectl")
    await use((await declare(PACK))["k8s_get"], kind="pods", selector="a --all-namespaces")
    assert programs.calls()[0][-2:] == ["--output=wide", "--selector=a --all-namespaces"]


async def test_a_wildcard_reaches_only_what_it_matches_and_is_no_default(declare, programs):
    programs.add("kubectl")
    tools = await declare('packs.kubernetes.namespaces = ["team-*"]')
    for namespace in ("kube-system", "my-team-a", "team-*", "team-a -A", None):
        for name, arguments in {"k8s_logs": {"pod": "a"}, "k8s_restart": {"name": "a"}}.items():
            with pytest.raises(ToolError, match=r"namespace (must match|is missing)"):
                await use(tools[name], namespace=namespace, **arguments)
    await use(tools["k8s_restart"], name="a", namespace="team-a")
    assert programs.calls() == [["kubectl", "rollout", "restart", "deployments/a", "--namespace=team-a"]]


CLUSTERS = """
clusters.prod = { read_only = true }
clusters.staging = { kubeconfig = "staging.yaml", namespaces = ["test"] }
"""


async def test_each_cluster_has_its_own_settings(declare, programs, tmp_path):
    programs.add("kubectl", 'echo "$KUBECONFIG $*"')
    tools = await declare(PACK + 'kubeconfig = "all.yaml"' + CLUSTERS)
    assert await use(tools["k8s_describe"], kind="pods", name="a") == (
        f"{tmp_path}/all.yaml --context=prod describe pods a --namespace=shop"
    )
    assert await use(tools["k8s_restart"], **parse_arguments(tools["k8s_restart"], "web staging")) == (
        f"{tmp_path}/staging.yaml rollout restart deployments/web --namespace=test"
    )
    for arguments, complaint in [
        ({}, "cluster is missing"),
        ({"cluster": "prod"}, "cluster must be one of: staging"),
        ({"cluster": "staging", "namespace": "shop"}, "namespace must be one of: test"),
    ]:
        with pytest.raises(ToolError, match=complaint):
            tools["k8s_restart"].validate({"name": "web", **arguments})
    moved = await declare(PACK + CLUSTERS.replace("staging.yaml", "other.yaml"))
    assert moved["k8s_restart"].definition != tools["k8s_restart"].definition


@pytest.mark.parametrize(
    ("header", "row", "health"),
    [
        ("READY|STATUS|RESTARTS", "1/2|Running|0", Health.FAILING),
        ("READY|STATUS|RESTARTS", "0/1|Init:Error|0", Health.FAILING),
        ("READY|STATUS|RESTARTS", "0/1|Init:0/2|0", Health.DOUBTFUL),
        ("READY|STATUS|RESTARTS", "1/1|Running|3 (2m5s ago)", Health.DOUBTFUL),
        ("READY|STATUS|RESTARTS", "1/1|Running|3 (4h5m ago)", Health.HEALTHY),
        ("READY|STATUS|RESTARTS", "0/1|Completed|0", Health.HEALTHY),
        ("READY|UP-TO-DATE", "3/3|1", Health.DOUBTFUL),
        ("READY|UP-TO-DATE", "0/0|0", Health.HEALTHY),
        ("DESIRED|CURRENT|READY", "3|3|2", Health.FAILING),
        ("STATUS|COMPLETIONS", "Failed|0/1", Health.FAILING),
        ("STATUS|ROLES", "Ready,SchedulingDisabled|<none>", Health.DOUBTFUL),
    ],
)
def test_health(header, row, health):
    [table] = parse_listing(f"NAME|{header}\na|{row}".replace("|", "   "), bool).tables
    assert [it.health for it in table.rows] == [health]


async def test_a_users_own_tool_keeps_the_name_of_a_later_one(rig, slack):
    await rig.start(PACK + '[commands.k8s_undo]\nrun = ["echo", "mine"]\neffect = "read"')
    assert "mine" in (await rig.talk(slack, ALICE, "!k8s_undo")).shown
