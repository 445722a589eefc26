"""Find the API server and the credentials for it. There is no default address."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_incluster_config, load_kube_config

from hindsight.jobs.errors import InputError, SourceError, suggest
from hindsight.jobs.sources.files.documents import read_documents
from hindsight.jobs.sources.kubernetes.settings import KubernetesSettings


def load_configuration(settings: KubernetesSettings) -> Any:
    """The `kubernetes` library's configuration. Reading it again renews its credentials."""
    configuration = Configuration(host="")
    if not settings.in_cluster and (paths := _kubeconfigs(settings)):
        _load_kubeconfig(configuration, paths, settings.context)
        return configuration
    if settings.context:
        raise InputError(
            f"there is no kubeconfig for context {settings.context}. Name one with --kubeconfig."
        )
    try:
        load_incluster_config(configuration)
    except ConfigException as error:
        missing = "" if settings.in_cluster else "no kubeconfig in $KUBECONFIG or ~/.kube, and "
        raise InputError(
            f"there is {missing}no in-cluster service account ({str(error).rstrip('.')}). "
            "Name a kubeconfig with --kubeconfig, or run in a pod that mounts its account's token."
        ) from None
    return configuration


def authorization(configuration: Any) -> str | None:
    """The header's value. A plug-in is run again once its token has expired."""
    with _plug_in_failures():  # The old token is sent then, and its refusal explained.
        credentials = configuration.auth_settings().values()
    return next((" ".join(credential["value"].split()) for credential in credentials), None)


@contextmanager
def _plug_in_failures() -> Iterator[list[logging.LogRecord]]:
    """The library logs all that a failed plug-in printed, and goes on without credentials."""
    failures, thread = [], threading.get_ident()

    def is_another(record: logging.LogRecord) -> bool:
        if is_ours := (record.module, record.thread) == ("kube_config", thread):
            failures.append(record)
        return not is_ours

    logging.root.addFilter(is_another)
    try:
        yield failures
    finally:
        logging.root.removeFilter(is_another)


def _kubeconfigs(settings: KubernetesSettings) -> list[Path]:
    if settings.kubeconfig:
        return [settings.kubeconfig.expanduser()]
    if not (listed := os.environ.get("KUBECONFIG")):
        return [path for path in [Path("~/.kube/config").expanduser()] if path.is_file()]
    paths = [Path(name).expanduser() for name in listed.split(os.pathsep) if name]
    if not (found := [path for path in paths if path.is_file()]):
        raise InputError(
            f"$KUBECONFIG names no file that exists ({listed}). Mend it, or give --kubeconfig."
        )
    return found


def _load_kubeconfig(configuration: Any, paths: list[Path], context: str | None) -> None:
    files = os.pathsep.join(map(str, paths))
    context = _choose_context(paths, files, context)
    try:
        with _plug_in_failures() as failures:
            load_kube_config(files, context, configuration, persist_config=False)
    except Exception as error:
        # The library fails in many ways, and its messages quote whole entries, tokens and all.
        missing = str(error).startswith("File does not exist")
        cause = str(error) if missing else "its cluster or its user is missing or malformed"
        raise InputError(
            f"context {context} of kubeconfig {files} cannot be used: {cause}. "
            "Check it with `kubectl config view --minify`."
        ) from None
    if failures:
        raise SourceError(
            f"the login plug-in of context {context} in kubeconfig {files} is not installed, or "
            f"gave no credentials. `kubectl --context {context} get nodes` shows why."
        )
    if not configuration.host.startswith(("https://", "http://")):
        raise InputError(
            f"the cluster of context {context} in kubeconfig {files} has no address. "
            "Give it a `server` that starts with https://."
        )


def _choose_context(paths: list[Path], files: str, asked: str | None) -> str:
    """As for kubectl, the first file's current context holds. The library takes the last's."""
    configs = [item for path in paths for item in read_documents(path) if isinstance(item, dict)]
    names = [
        str(entry.get("name"))
        for config in configs
        if isinstance(config.get("contexts"), list)
        for entry in config["contexts"]
        if isinstance(entry, dict)
    ]
    if not names:
        raise InputError(f"{files} has no contexts, so it is no kubeconfig. Check --kubeconfig.")
    chosen = asked or next(filter(None, (c.get("current-context") for c in configs)), None)
    if chosen not in names:
        lack = f"no context {chosen}" if chosen else "no current context"
        raise InputError(
            f"kubeconfig {files} has {lack}; it has {', '.join(names)}. "
            f"Choose one with --context.{suggest(str(chosen or ''), names)}"
        )
    return str(chosen)
