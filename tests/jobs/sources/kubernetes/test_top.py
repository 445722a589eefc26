from pathlib import Path

import pytest

from support.kubernetes_objects import at, container, pod, save
from support.outside import shared

MIB = 2**20
HEADING = "NAME   CPU(cores)   MEMORY(bytes)\n"


def top(text):
    Path("top.txt").write_text(text)
    return "import", "top", "top.txt"


def test_real_tables_give_their_totals(hindsight):
    files = shared("data/scrapes/metrics-api").glob("*.txt")
    said = hindsight("import", "top", *files, "--at", at(0)).stderr
    assert "the total of 73 pods is stored as container (all)" in said
    totals = "SELECT count(*), round(sum(cpu_cores), 6), sum(memory_bytes) FROM"
    assert hindsight.query(f"{totals} usage") == [(73, 0.294, 9919 * MIB)]
    assert hindsight.query(f"{totals} node_usage") == [(5, 0.437, 14668 * MIB)]


def test_a_pasted_terminal_with_containers_a_sum_and_an_unknown_node(hindsight):
    pasted = """$ kubectl top pods --containers --sum
        POD       NAME   CPU(cores)   MEMORY(bytes)
        kubectl   app    250m         64Mi
        kubectl   POD    0m           0Mi
                         ________     ________
                         250m         64Mi
        $ kubectl top nodes
        NAME   CPU(cores)   CPU(%)      MEMORY(bytes)   MEMORY(%)
        n1     <unknown>    <unknown>   <unknown>       <unknown>
    """
    hindsight(*top(pasted), "--at", at(0), "--set", "namespace=shop")
    assert hindsight.query("SELECT namespace, pod, container, cpu_cores FROM usage") == [
        ("shop", "kubectl", "app", 0.25)
    ]
    assert hindsight.query("SELECT node, cpu_cores FROM node_usage") == [("n1", None)]


def test_a_table_takes_the_time_and_the_sole_containers_of_the_pods_imported_before(hindsight):
    two = pod("b", spec={"containers": [container(), container("log")]})
    hindsight("import", "manifests", save("pods.json", pod("a", bound=0), two))
    said = hindsight(*top(HEADING + "a 1m 1Mi\nb 2m 2Mi\n"), "--set", "namespace=shop").stderr
    assert "holds no time, so 2026-01-01 00:00 UTC was taken" in said
    assert hindsight.query("SELECT container, cpu_request_cores FROM usage ORDER BY pod") == [
        ("app", 0.5),
        ("(all)", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 1m 1Mi\n", "without --no-headers"),
        (HEADING + "a 1m\n", "line 2 has 2 values under 3 headings"),
        (HEADING + "a 1m 1MB\n", "line 2: memory is wrong: '1MB' is not a quantity"),
        (2 * (HEADING + "a 1m 1Mi\n"), "line 4: a stands twice"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_line(hindsight, text, message):
    assert message in hindsight.error(*top(text))
