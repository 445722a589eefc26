"""Our scheduler against a real kube-scheduler, on seeded random clusters."""

from collections import Counter
from random import Random

import pytest

from hindsight.analysis.replay.model import Resources
from hindsight.analysis.replay.world import NoAutoscaler, World
from hindsight.analysis.units import GIB, MIB
from support.apiserver import running_apiserver
from support.outside import program
from support.random_clusters import DEDICATED, SHUNNED, ZONES, random_constraints
from support.replay_cases import HOST, ZONE, Case
from support.servers import free_port, serving, wait_until

CLUSTERS, PODS = 4, 40
GPU = "nvidia.com/gpu"
CONFIG = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {{leaderElect: false}}
clientConnection: {{kubeconfig: "{kubeconfig}", qps: 1000, burst: 1000}}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_apiserver(tmp_path_factory.mktemp("apiserver")) as server:
        server.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
        yield server


def scheduling(server, folder):
    """It is started for each cluster, so that it has seen all objects before the first pod."""
    kubeconfig, port = server.kubeconfig(folder / "config", token=server.admin_token), free_port()
    (folder / "scheduler.yaml").write_text(CONFIG.format(kubeconfig=kubeconfig))
    command = [
        program("kube-scheduler"),
        f"--config={folder / 'scheduler.yaml'}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        f"--tls-cert-file={server.authority}",
        f"--tls-private-key-file={server.authority.with_name('key.pem')}",
    ]
    url = f"https://127.0.0.1:{port}/readyz"
    return serving(command, url, folder / "scheduler.log", verify=server.authority)


def random_cluster(random):
    case = Case()
    for number in range(random.randint(5, 14)):
        name, zone = f"n{number}", random.choice([*ZONES, *ZONES, *ZONES, None])
        cores, gib = random.choice([2, 4, 8]), random.choice([8, 16, 32])
        size = Resources(
            cores * 1000, gib * GIB, random.choice([0, 0, 2000]), random.choice([4, 110])
        )
        taints = random.choice([(), (), (), (), (DEDICATED,), (SHUNNED,)])
        labels = {HOST: name, "team": random.choice(["blue", "red"])} | (
            {ZONE: zone} if zone else {}
        )
        case.node(name, "S", zone=zone, allocatable=size, labels=labels, taints=taints)
    for number in range(10):
        more = {"constraints": {}}
        for _ in range(random.choice([0, 0, 1, 1, 2])):
            more["constraints"] |= random_constraints(random, f"app-{number}", f"app-{number // 2}")
        rarely = {
            "zone": random.choice(ZONES),
            "gpus": 1,
            "tolerations": [{"key": random.choice([DEDICATED, SHUNNED]).key, "operator": "Exists"}],
        }
        more |= {name: value for name, value in rarely.items() if random.random() < 0.15}
        cores, mib = random.choice([0, 0.1, 0.35, 0.5, 1, 2]), random.choice([0, 300, 1024, 5000])
        case.shape(
            cores, kind=random.choice(["Deployment"] * 3 + ["Job"]), memory=mib * MIB, **more
        )
    return case


def item(kind, name, spec, version="v1", **metadata):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, **metadata},
        "spec": spec,
    }


def node_object(node):
    cpu, memory, gpus, pods = node.allocatable
    size = {"cpu": f"{cpu}m", "memory": str(memory), GPU: str(gpus // 1000), "pods": str(pods)}
    spec = {"taints": [taint._asdict() for taint in node.taints]}
    status = {"allocatable": size, "capacity": size}
    return item("Node", node.name, spec, labels=node.labels) | {"status": status}


def volume_objects(zone):
    """A volume in a zone, and a claim that is bound to it."""
    name, storage = f"disk-{zone}", {"storage": "1Gi"}
    there = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    spec = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = spec | {
        "capacity": storage,
        "hostPath": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [there]}},
    }
    claim = spec | {"resources": {"requests": storage}, "volumeName": name}
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    yield item("PersistentVolume", name, volume)
    yield item("PersistentVolumeClaim", name, claim, namespace="shop", annotations=bound)


def replica_set(shape):
    containers = [{"name": "app", "image": "app"}]
    template = {"metadata": {"labels": shape.labels}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": shape.labels}, "template": template}
    return item("ReplicaSet", shape.workload.name, spec, "apps/v1", namespace="shop")


def pod_object(name, shape):
    cpu, memory, gpus, _ = shape.requests
    requests = {"cpu": cpu and f"{cpu}m", "memory": memory}
    limits = {GPU: 1} if gpus else {}
    resources = {
        "requests": {key: size for key, size in requests.items() if size},
        "limits": limits,
    }
    spec = dict(shape.constraints)
    ports = [{"containerPort": 80, "hostPort": 8080} for _ in spec.pop("hostPorts", ())]
    spec["containers"] = [{"name": "app", "image": "app", "resources": resources, "ports": ports}]
    spec["tolerations"] = list(shape.tolerations)
    if shape.zone:
        spec["volumes"] = [
            {"name": "d", "persistentVolumeClaim": {"claimName": f"disk-{shape.zone}"}}
        ]
    kind = "ReplicaSet" if shape.workload.kind == "Deployment" else "Job"
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": shape.workload.name, "uid": "1"}
    owners = [owner | {"controller": True}]
    return item("Pod", name, spec, namespace="shop", labels=shape.labels, ownerReferences=owners)


def real_choice(server, pod):
    """The node, or None for a pod that is refused, which is then deleted."""
    path, seen = server.create(pod), {}

    def decided():
        seen.update(server.must("GET", path))
        reasons = [each.get("reason") for each in seen["status"].get("conditions", ())]
        return "nodeName" in seen["spec"] or "Unschedulable" in reasons

    wait_until(decided, path)
    if "nodeName" not in seen["spec"]:
        server.delete(path)
    return seen["spec"].get("nodeName")


def compare(server, folder, seed):
    random = Random(seed)
    case, counts = random_cluster(random), Counter()
    for each in (*map(node_object, case.nodes), *map(replica_set, case.shapes)):
        server.create(each)
    with scheduling(server, folder):
        for number in range(PODS):
            shape = random.randrange(len(case.shapes))
            world = World(case.inputs(1), seed)
            world.begin(NoAutoscaler())
            scores = world.workloads.scheduler.scores(world.cluster.book.shapes[shape])
            chosen = real_choice(server, pod_object(f"pod-{number}", case.shapes[shape]))
            assert chosen in scores if chosen else not scores, (seed, case.shapes[shape])
            counts["placed" if chosen else "refused"] += 1
            if chosen:
                case.replica(shape, chosen, 0)
            if len(set(scores.values())) > 1:
                counts["contested"] += 1
                counts["best"] += scores[chosen] == max(scores.values())
    for path in ("/api/v1/namespaces/shop/pods", "/apis/apps/v1/namespaces/shop/replicasets"):
        server.delete(path)
    server.delete("/api/v1/nodes")
    return counts


def test_feasibility_always_agrees_and_the_chosen_node_is_among_our_best(server, tmp_path):
    for zone in ZONES:
        for each in volume_objects(zone):
            server.create(each)
    counts = sum((compare(server, tmp_path, seed) for seed in range(CLUSTERS)), Counter())
    assert min(counts["refused"], counts["contested"]) >= CLUSTERS * PODS / 10
    assert counts["best"] >= 0.95 * counts["contested"]
