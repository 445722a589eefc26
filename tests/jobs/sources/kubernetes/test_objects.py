"""What `import manifests` keeps, drops and refuses."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hindsight.jobs.errors import InputError
from hindsight.jobs.sources.kubernetes import facts
from hindsight.jobs.sources.kubernetes.reading import Objects
from support.kubernetes_objects import (
    at,
    condition,
    container,
    node,
    owned_by,
    pod,
    save,
    terminated,
    thing,
)
from support.outside import shared

PLANTED = "planted-hunter2"
TARGET = {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
HISTOGRAM = {"referenceTimestamp": at(0), "bucketWeights": {"0": 10000}, "totalWeight": 4.5}


def vpa(policy, **fields):
    spec = TARGET | {"resourcePolicy": {"containerPolicies": [{"containerName": "*"} | policy]}}
    return thing("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "web", spec=spec, **fields)


def stored(hindsight):
    return [json.loads(text) for (text,) in hindsight.query("SELECT manifest FROM manifests")]


def read(*documents):
    objects = Objects()
    objects.add(documents)
    return objects


def facts_of(item):
    return facts.pod_facts(read(item).of("Pod")[0])


def test_policy_objects_are_kept_under_their_own_field_names(hindsight):
    whole_cores = {"annotations": {"vpa-post-processor.kubernetes.io/app_integerCPU": "true"}}
    advice = {"containerRecommendations": [{"containerName": "app", "target": {"cpu": "25m"}}]}
    zone = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
    utilisation = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    items = [
        vpa(
            {"mode": "Off", "maxAllowed": {"cpu": 1.5}, "controlledResources": []},
            metadata=whole_cores | {"creationTimestamp": at(0)},
            status={"recommendation": advice},
        ),
        thing(
            "autoscaling.k8s.io/v1",
            "VerticalPodAutoscalerCheckpoint",
            "web-app",
            spec={"vpaObjectName": "web", "containerName": "app"},
            status={"version": "v3", "totalSamplesCount": 9, "cpuHistogram": HISTOGRAM},
        ),
        thing(
            "karpenter.sh/v1",
            "NodePool",
            "general",
            None,
            spec={
                "disruption": {"consolidateAfter": "15m", "budgets": [{"nodes": "10%"}]},
                "limits": {"cpu": 1000},
                "template": {
                    "spec": {"expireAfter": "Never", "requirements": zone["matchExpressions"]}
                },
            },
        ),
        thing(
            "policy/v1",
            "PodDisruptionBudget",
            "all",
            spec={"selector": {}, "maxUnavailable": "0%"},
            status={"disruptionsAllowed": 0},
        ),
        thing(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "web",
            spec={"scaleTargetRef": TARGET["targetRef"], "metrics": [{"resource": utilisation}]},
        ),
        thing("v1", "LimitRange", "l", spec={"limits": [{"type": "Pod", "max": {"cpu": "2"}}]}),
        thing("v1", "ResourceQuota", "q", spec={"hard": {"requests.cpu": "20"}}),
        thing("v1", "Namespace", "shop", None, {"labels": {"team": "sales"}}),
        thing("v1", "PersistentVolumeClaim", "data", spec={"volumeName": "disk"}),
        thing(
            "v1",
            "PersistentVolume",
            "disk",
            None,
            spec={"nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}}},
        ),
    ]
    Path("all.yaml").write_text(yaml.safe_dump_all(items))
    hindsight("import", "manifests", "all.yaml")
    assert stored(hindsight) == sorted(items, key=lambda item: item["kind"])


def test_the_latest_holds_and_a_missing_namespace_is_default(hindsight):
    for most in ("1", "2"):
        item = vpa({"maxAllowed": {"cpu": most}}) | {"metadata": {"name": "web"}}
        hindsight("import", "manifests", save("vpa.json", item))
    assert hindsight.query("SELECT namespace, manifest ->> '$..cpu' FROM manifests") == [
        ("default", ["2"])
    ]


def test_nothing_private_is_stored_or_said(hindsight):
    probe = {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": PLANTED}]}}
    private = {"env": [{"value": PLANTED}], "args": [PLANTED], "command": [PLANTED]}
    spec = {
        "containers": [container(**private, livenessProbe=probe)],
        "volumes": [{"name": "v", "csi": {"volumeAttributes": {"key": PLANTED}}}],
    }
    notes = {"kubectl.kubernetes.io/last-applied-configuration": PLANTED, "note": PLANTED}
    metadata = {"annotations": notes, "managedFields": [{"manager": PLANTED}]}
    template = {"template": {"metadata": metadata, "spec": spec}}
    last_words = {"terminated": {"message": PLANTED}}
    items = [
        thing("v1", "Secret", PLANTED, stringData={"key": PLANTED}),
        thing("v1", "ConfigMap", PLANTED, data=[PLANTED]),
        thing("longhorn.io/v1beta2", "Node", PLANTED, spec={"key": PLANTED}),
        thing("apps.kruise.io/v1", "CloneSet", "web", metadata=metadata, spec=template | private),
        thing("batch/v1", "CronJob", "night", spec={"jobTemplate": {"spec": template}}),
        thing("v1", "PersistentVolume", "disk", None, spec={"csi": {"key": PLANTED}}),
        thing("v1", "Pod", "from-git", metadata=metadata, spec=spec),
        pod(
            "a",
            metadata=metadata,
            spec=spec,
            status={"containerStatuses": [{"name": "app", "state": last_words}]},
        ),
    ]
    said = hindsight("import", "manifests", save("all.json", *items)).output
    assert (
        "Skipped 3 objects of kinds that are not read: ConfigMap (1), Node (1), Secret (1)." in said
    )
    kinds = [item["kind"] for item in stored(hindsight)]
    assert kinds == ["CloneSet", "CronJob", "PersistentVolume", "Pod"]
    assert hindsight.query("SELECT pod FROM pods") == [("a",)]
    rows = hindsight.query("SELECT facts FROM _store.sightings"), stored(hindsight)
    assert PLANTED not in said + str(rows)
    assert PLANTED.encode() not in Path("hindsight.duckdb").read_bytes()


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (vpa({"maxAlowed": {}}), "[0].maxAlowed is not a known field. Did you mean maxAllowed?"),
        (
            vpa({"minAllowed": {"memroy": "1Gi"}}),
            "memroy is not a known field. Did you mean memory?",
        ),
        (
            vpa({"minAllowed": {"memory": "1GB"}}),
            "minAllowed.memory is wrong: '1GB' is not a quantity",
        ),
        (vpa({"minAllowed": {"cpu": "-1"}}), "cpu is -1, which is negative"),
        (vpa({"mode": "off"}), "mode is 'off', but must be one of Auto, Off. Did you mean Off?"),
        (vpa({"controlledResources": "cpu"}), "controlledResources must be a list, but is text"),
        (vpa({}) | {"spec": {"resourcePolcy": {}}}, "Did you mean resourcePolicy?"),
        (vpa({}) | {"spec": {"updatePolicy": {"minReplicas": "2"}}}, "must be a whole number"),
        (vpa({}) | {"spec": {"updatePolicy": {"updateMode": "Recreat"}}}, "Did you mean Recreate?"),
        (pod("a", spec={"containers": [None]}), "Pod shop/a: spec.containers[0] must be a mapping"),
        (pod("a", status={"startTime": "noon"}), "status.startTime is wrong: 'noon' is not a time"),
        ({"kind": "Node", "metadata": {}}, "Node without a name: metadata.name is missing"),
        ({"password": PLANTED}, "item 1 has no kind"),
    ],
)
def test_a_wrong_object_is_named_with_its_field(item, message):
    with pytest.raises(InputError) as raised:
        read({"kind": "List", "items": [item]})
    assert message in str(raised.value)
    assert PLANTED not in str(raised.value)


@pytest.mark.parametrize(
    ("kind", "is_doubted"), [("Deploymnet", True), ("deployment", True), ("CloneSet", False)]
)
def test_a_target_that_is_nearly_a_common_kind_is_pointed_out(hindsight, kind, is_doubted):
    item = vpa({}) | {"spec": {"targetRef": {"kind": kind, "name": "web"}}}
    said = hindsight("import", "manifests", save("vpa.json", item)).stderr
    assert ("Warning" in said, "no Deployment" in said) == (is_doubted, is_doubted)


def test_a_refused_file_is_named_and_changes_nothing(hindsight):
    hindsight("import", "manifests", save("good.json", vpa({})))
    said = hindsight.error("import", "manifests", save("bad.json", node(), vpa({"mood": "Off"})))
    assert "bad.json: VerticalPodAutoscaler shop/web: spec.resourcePolicy." in said
    assert (stored(hindsight), hindsight.query("FROM nodes")) == ([vpa({})], [])


def _places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*path, key))


RICH_POD = pod(
    "a",
    metadata=owned_by("Job", "j"),
    spec={
        "initContainers": [container("side", restartPolicy="Always", ports=[{"hostPort": 80}])],
        "volumes": [{"name": "v", "emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "c"}}],
        "resources": {"requests": {"cpu": 1}},
    },
    status=terminated(0, "OOMKilled") | {"phase": "Failed"},
)
JUNK = [
    None,
    True,
    -1,
    1e400,
    10**30,
    "",
    "\ud800",
    "1e99",
    "0001-01-01T00:00:00Z",
    [],
    [[]],
    {},
    {"a": {}},
]


@settings(max_examples=400)
@given(st.data(), st.sampled_from([RICH_POD, node(), vpa({})]), st.sampled_from(JUNK))
def test_junk_in_any_field_is_read_or_refused_in_words(data, item, junk):
    parent = item = json.loads(json.dumps(item))
    *path, last = data.draw(st.sampled_from(list(_places(item))[1:]))
    for key in path:
        parent = parent[key]
    parent[last] = junk
    with suppress(InputError):
        objects = read(item)
        known = [
            *map(facts.pod_facts, objects.of("Pod")),
            *map(facts.node_facts, objects.of("Node")),
        ]
        text = json.dumps(
            known + objects.of("VerticalPodAutoscaler"), ensure_ascii=False, allow_nan=False
        )
        assert json.loads(text.encode())[: len(known)] == known


def test_a_pod_becomes_its_effective_request_and_its_containers(hindsight):
    limited = {"name": "app", "resources": {"limits": {"cpu": "500m", "nvidia.com/gpu": 2}}}
    spec = {
        "initContainers": [
            container("side", "200m", restartPolicy="Always"),
            container("init", "1"),
        ],
        "containers": [
            limited,
            container("log", "300m", ports=[{"hostPort": 53, "protocol": "UDP"}]),
        ],
        "overhead": {"cpu": "100m"},
        "nodeSelector": {"disk": "ssd"},
        "priority": 0,
        "tolerations": [{"operator": "Exists"}],
        "volumes": [
            {"name": "scratch", "emptyDir": {}},
            {"name": "shm", "emptyDir": {"medium": "Memory"}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "data-0"}},
        ],
    }
    tags = {"labels": {"team": "x'y"}, "annotations": {"karpenter.sh/do-not-disrupt": "true"}}
    status = terminated(-90, "OOMKilled", "lastState")
    status["containerStatuses"][0]["name"] = "log"
    hindsight(
        "import", "manifests", save("pod.json", pod("a", metadata=tags, spec=spec, status=status))
    )
    sizes = "SELECT cpu_request_cores, memory_request_bytes, gpu_request FROM pods"
    assert hindsight.query(sizes) == [(1.3, 2**31, 2)]
    (texts,) = hindsight.query("SELECT labels, annotations, tolerations, constraints FROM pods")
    assert [json.loads(text) for text in texts] == [
        *tags.values(),
        spec["tolerations"],
        {
            "nodeSelector": {"disk": "ssd"},
            "priority": 0,
            "hostPorts": ["53/UDP"],
            "localVolumes": ["scratch"],
            "claims": ["data-0"],
        },
    ]
    assert hindsight.query(
        "SELECT container, role, cpu_request_cores, memory_request_bytes, cpu_limit_cores "
        "FROM containers ORDER BY 1"
    ) == [
        ("app", "app", 0.5, None, 0.5),
        ("init", "init", 1, 2**30, None),
        ("log", "app", 0.3, 2**30, None),
        ("side", "sidecar", 0.2, 2**30, None),
    ]
    assert hindsight.query(
        "SELECT container, second(timestamp), memory_request_bytes FROM ooms"
    ) == [("log", 30, 2**30)]


@pytest.mark.parametrize(
    ("status", "word", "cores"),
    [
        ({"conditions": [condition("PodResizePending", 0, reason="Deferred")]}, "Deferred", 4.1),
        ({"conditions": [condition("PodResizePending", 0, reason="Infeasible")]}, "Infeasible", 1),
        ({"conditions": [condition("PodResizeInProgress", 0)]}, "InProgress", 4.1),
        ({"resize": "Infeasible"}, "Infeasible", 1),
    ],
)
def test_a_resize_counts_as_the_scheduler_counts_it(status, word, cores):
    applied = {"name": "app", "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}
    known = facts_of(pod("a", cpu="4100m", status=status | {"containerStatuses": [applied]}))
    assert (known["resize_status"], known["cpu_request_cores"]) == (word, cores)
    assert known["containers"][0]["cpu_request_cores"] == cores


def test_owners_are_followed_in_any_order_and_guesses_are_marked(hindsight):
    owners = {
        "a": ("ReplicaSet", "shop-5d9c7b6f4d"),
        "b": ("ReplicaSet", "web-5d9c7b6f4d"),
        "c": ("ReplicaSet", "plain-7"),
        "d": ("Job", "backup-29453760"),
        "e": ("Job", "manual-x"),
        "f": ("ReplicationController", "legacy-3"),
        "g": ("StrimziPodSet", "kafka"),
        "h": ("Node", "n1"),
    }
    pods = [pod(name, metadata=owned_by(*owner)) for name, owner in owners.items()]
    static = pod("i", metadata={"annotations": {"kubernetes.io/config.source": "file"}})
    controllers = [
        thing("apps/v1", "ReplicaSet", "shop-5d9c7b6f4d", metadata=owned_by("Rollout", "shop")),
        thing("apps/v1", "ReplicaSet", "plain-7"),
        thing("batch/v1", "Job", "manual-x", metadata=owned_by("CronJob", "report")),
    ]
    hindsight("import", "manifests", save("pods.json", *pods, static, pod("j")))
    hindsight("import", "manifests", save("owners.json", *controllers))
    assert hindsight.query(
        "SELECT workload_kind, workload, workload_guessed, owner_kind FROM pods ORDER BY pod"
    ) == [
        ("Rollout", "shop", False, "ReplicaSet"),
        ("Deployment", "web", True, "ReplicaSet"),
        ("ReplicaSet", "plain-7", False, "ReplicaSet"),
        ("CronJob", "backup", True, "Job"),
        ("CronJob", "report", False, "Job"),
        ("DeploymentConfig", "legacy", True, "ReplicationController"),
        ("StrimziPodSet", "kafka", False, "StrimziPodSet"),
        ("Pod", "h", False, "Node"),
        ("Pod", "i", False, "Node"),
        ("Pod", "j", False, None),
    ]


def totals(hindsight):
    """Of the nodes, and of the pods that are on them at the same time."""
    return hindsight.query(
        """SELECT count(*), round(sum(cpu_request_cores), 6), sum(memory_request_bytes),
            (SELECT round(sum(cpu_allocatable_cores), 6) FROM nodes),
            (SELECT sum(memory_allocatable_bytes) FROM nodes)
        FROM pods JOIN nodes USING (node, start_time, end_time)"""
    )


def test_a_real_cluster_s_lists_line_up_and_give_its_totals(hindsight):
    folder = shared("data/scrapes/kubectl-kurl")
    hindsight("import", "manifests", folder / "nodes.json.zst")
    hindsight("import", "manifests", *(folder / "pods").iterdir())
    assert totals(hindsight) == [(57, 6.72, 3_456_106_496, 12, 50_036_133_888)]


# The totals of running pods' containers, and what the scheduler counts beyond them: in 1.16 and
# 1.19 a pod that is bound but still Pending, and in 1.35 two pod-level requests.
@pytest.mark.parametrize(
    ("version", "running", "beyond", "allocatable"),
    [
        ("1.16", (15, 0.950, 387_973_120), (1, 0.005, 5_000_000), (2, 4_029_632_512)),
        ("1.19", (18, 1.055, 340_544_320), (1, 0.4, 50 * 2**20), (5, 8_232_894_464)),
        ("1.23", (18, 1.155, 445_401_920), (0, 0, 0), (5, 8_232_828_928)),
        ("1.28", (19, 1.395, 539_773_760), (0, 0, 0), (6, 8_232_615_936)),
        ("1.31", (18, 1.355, 524_045_120), (0, 0, 0), (10, 16_485_224_448)),
        ("1.35", (18, 1.355, 524_045_120), (0, 0.02, 10 * 2**20), (14, 8_216_887_296)),
    ],
)
def test_real_kubelet_lists_give_their_totals(hindsight, version, running, beyond, allocatable):
    folder = shared(f"data/scrapes/minikube-{version}")
    hindsight("import", "manifests", folder / "kubelet-pods.json.zst", folder / "nodes.yaml.zst")
    held = (round(sum(pair), 6) for pair in zip(running, beyond, strict=True))
    assert totals(hindsight) == [(*held, *allocatable)]


def test_a_custom_workload_keeps_its_template_whatever_its_other_fields_hold():
    template = {"spec": {"containers": [{"resources": {"requests": {"cpu": "1"}}}]}}
    spec = {"strategy": "fast", "selector": "app=web", "template": template}
    (kept,) = read(thing("serving.knative.dev/v1", "Service", "web", spec=spec)).of("Service")
    assert kept["spec"] == {"template": template}


def test_affinity_is_kept_whole():
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
    zone = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
    must, should = (
        f"{word}DuringSchedulingIgnoredDuringExecution" for word in ("required", "preferred")
    )
    affinity = {
        "nodeAffinity": {
            must: {"nodeSelectorTerms": [zone]},
            should: [{"weight": 1, "preference": zone}],
        },
        "podAntiAffinity": {
            must: [term | {"namespaceSelector": {}}],
            should: [{"weight": 9, "podAffinityTerm": term}],
        },
    }
    assert facts_of(pod("a", spec={"affinity": affinity}))["constraints"] == {"affinity": affinity}


def test_the_documentation_s_metrics_are_one_sample_however_often_they_come(hindsight):
    files = list(shared("data/scrapes/metrics-api").glob("*.json"))
    for _ in range(2):
        hindsight("import", "manifests", *files)
    columns = "strftime(timestamp, '%X'), cpu_cores, memory_bytes"
    assert hindsight.query(f"SELECT container, {columns} FROM usage") == [
        ("kube-scheduler", "19:24:31", 0.00955963, 22244 * 1024)
    ]
    assert hindsight.query(f"SELECT node, {columns} FROM node_usage") == [
        ("minikube", "18:48:33", 0.487558164, 732212 * 1024)
    ]
