"""A real kube-apiserver on a real etcd, with RBAC on and nothing else running."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from support.outside import program
from support.servers import free_port, serving, wait_until


@dataclass
class ApiServer:
    url: str
    authority: Path  # The certificate to trust.
    admin_token: str

    def call(self, method, path, body=None, *, token=None, **headers):
        headers["Authorization"] = f"Bearer {token or self.admin_token}"
        return requests.request(
            method, self.url + path, json=body, headers=headers, verify=self.authority, timeout=30
        )

    def must(self, method, path, body=None, **headers):
        reply = self.call(method, path, body, **headers)
        assert reply.ok, reply.text
        return reply.json()

    def create(self, item, plural=None):
        """Create an object, with its status if it has one. Returns its path."""
        version, metadata = item["apiVersion"], item["metadata"]
        path = "/api/v1" if version == "v1" else f"/apis/{version}"
        path += f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        path += f"/{plural or item['kind'].lower() + 's'}"
        created = self.must("POST", f"{path}?fieldValidation=Strict", item)
        path += f"/{metadata['name']}"
        if item.get("status") and item["status"] != created.get("status"):
            self.patch(f"{path}/status", {"status": item["status"]})
        return path

    def patch(self, path, change):
        self.must("PATCH", path, change, **{"Content-Type": "application/merge-patch+json"})

    def delete(self, path):
        self.must("DELETE", f"{path}?gracePeriodSeconds=0")

    def define(self, group, version, kind, plural, scope="Namespaced"):
        """Serve a custom kind that takes any fields."""
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"name": version, "served": True, "storage": True}
        self.create(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {
                    "name": f"{plural}.{group}",
                    "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"},
                },
                "spec": {
                    "group": group,
                    "scope": scope,
                    "names": {"kind": kind, "plural": plural},
                    "versions": [served | {"schema": {"openAPIV3Schema": schema}}],
                },
            }
        )
        wait_until(lambda: self.call("GET", f"/apis/{group}/{version}/{plural}").ok, kind)

    def token_of(self, namespace, account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.must("POST", path, {"spec": {}})["status"]["token"]

    def kubeconfig(self, path, **user):
        return write_kubeconfig(
            path, self.url, user, {"certificate-authority": str(self.authority)}
        )


def write_kubeconfig(path, server, user, cluster=None, context="test"):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": context,
        "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
        "clusters": [{"name": context, "cluster": {"server": server, **(cluster or {})}}],
        "users": [{"name": context, "user": user}],
    }
    Path(path).write_text(json.dumps(config))
    return Path(path).absolute()


def _make_certificate(folder):
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    command += ["-subj", "/CN=apiserver", "-addext", "subjectAltName=IP:127.0.0.1"]
    command += ["-keyout", folder / "key.pem", "-out", folder / "certificate.pem"]
    subprocess.run(command, check=True, capture_output=True)
    return folder / "certificate.pem", folder / "key.pem"


@contextmanager
def running_apiserver(folder):
    certificate, key = _make_certificate(folder)
    client_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    etcd = [
        program("etcd"),
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={client_url}",
        f"--advertise-client-urls={client_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=default={peer_url}",
        "--unsafe-no-fsync",
    ]
    apiserver = [
        program("kube-apiserver"),
        f"--etcd-servers={client_url}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        f"--token-auth-file={folder / 'tokens.csv'}",
        "--authorization-mode=RBAC",
        f"--service-account-key-file={certificate}",
        f"--service-account-signing-key-file={key}",
        f"--service-account-issuer=https://127.0.0.1:{port}",
        "--service-cluster-ip-range=10.0.0.0/24",
        # These wait for controllers, and none runs.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
    ]
    server = ApiServer(f"https://127.0.0.1:{port}", certificate, token)
    with (
        serving(etcd, f"{client_url}/health", folder / "etcd.log"),
        serving(apiserver, f"{server.url}/readyz", folder / "apiserver.log", verify=certificate),
    ):
        yield server
