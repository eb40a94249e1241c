"""A run's lineage, as a graph to read and as OpenLineage events."""

from collections.abc import Iterator
from typing import Any

from hideflow.trail.entry import RUN_KINDS, Artifact, Entry

SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json"
VERSION_SCHEMA = "https://openlineage.io/spec/facets/1-0-1/DatasetVersionDatasetFacet.json"
_ENDINGS = {"failed": "FAIL", "blocked": "ABORT"}


def graph(entry: Entry) -> list[str]:
    """Each artifact after its parents."""
    width = max((len(artifact.name) for artifact in entry.artifacts), default=0)
    return [
        f"{a.name:<{width}}  {a.sha256:.12}{'  <- ' * bool(a.parents)}{', '.join(a.parents)}"
        for a in entry.artifacts
    ]


def events(entry: Entry) -> Iterator[dict[str, Any]]:
    if entry.kind not in RUN_KINDS:
        return
    producer = f"urn:hideflow:{entry.versions['hideflow']}"
    job = entry.name or "unreadable policy"

    def facet(schema: str, **fields: object) -> dict[str, object]:
        return {"_producer": producer, "_schemaURL": schema, **fields}

    def dataset(artifact: Artifact) -> dict[str, object]:
        schema = f"{VERSION_SCHEMA}#/$defs/DatasetVersionDatasetFacet"
        facets = {"version": facet(schema, datasetVersion=artifact.sha256)}
        return {"namespace": "hideflow", "name": f"{job}/{artifact.name}", "facets": facets}

    outcome = entry.model_dump(include={"number", "kind", "release", "reason", "actor"})
    ending = {"hideflow_trail": facet(f"{SCHEMA}#/$defs/RunFacet", **outcome)}
    for kind, time, facets in (
        ("START", entry.started, {}),
        (_ENDINGS.get(entry.kind, "COMPLETE"), entry.time, ending),
    ):
        yield {
            "eventType": kind,
            "eventTime": time.isoformat(),
            "producer": producer,
            "schemaURL": f"{SCHEMA}#/$defs/RunEvent",
            "run": {"runId": str(entry.id), "facets": facets},
            "job": {"namespace": "hideflow", "name": job},
            "inputs": [dataset(a) for a in entry.artifacts if not a.parents],
            "outputs": [dataset(a) for a in entry.artifacts if a.parents and kind != "START"],
        }
