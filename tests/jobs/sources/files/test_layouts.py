"""However a table was saved, it gives the same rows."""

import gzip
import json
import os
import threading
from pathlib import Path

import duckdb
import pytest
import zstandard

from support.imports import HEADER, SAMPLES, USAGE, samples, saved

FIRST, SECOND = USAGE.splitlines()[1:]
RECORDS = [dict(zip(HEADER.split(","), row.split(","), strict=True)) for row in (FIRST, SECOND)]
EUROPEAN = USAGE.translate({ord(","): ";", ord("."): ","})

WAYS = {
    "excel in europe": ("sep=;\n" + EUROPEAN).replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": USAGE.replace(",", "\t").replace("\n", "\r").encode("utf-16"),
    "pipes and spaces": USAGE.replace(",", " | ").rstrip(),
    "titles": f'"Usage, January"\ncluster,prod\n,,\n{USAGE}',
    "words": "Timestamp,NAMESPACE ,Workload Kind,workload,pod,container,CPU (cores),memoryBytes\n"
    f"{FIRST}\n{SECOND.replace('Deployment', 'deployment')}\n",
    "blanks": f"{HEADER},,\n{FIRST},,\n\n   \n,,,\n{SECOND},,\n,,,,,,,,,\n",
    "pandas' index": f",{HEADER}\n0,{FIRST}\n1,{SECOND}\n",
    "joined with cat": f"{HEADER}\n{FIRST}\n\ufeff{HEADER}\n{SECOND}\n",
    "gzip members": gzip.compress(USAGE[:99].encode()) + gzip.compress(USAGE[99:].encode()),
    "zstd frames": b"".join(zstandard.compress(p.encode()) for p in (USAGE[:99], USAGE[99:])),
    "json lines": "\n\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "yaml": "# Usage\n" + "".join(f"- {json.dumps(record)}\n" for record in RECORDS),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_reads_like_a_clean_one(hindsight, way):
    hindsight("import", "usage", saved(WAYS[way]))
    assert samples(hindsight) == SAMPLES


def test_standard_input_and_pipes_are_files(hindsight):
    os.mkfifo("pipe")
    writer = threading.Thread(target=saved, args=(f"{HEADER}\n{SECOND}", "pipe"), daemon=True)
    writer.start()
    result = hindsight("import", "usage", "-", "pipe", stdin=f"{HEADER}\n{FIRST}")
    assert samples(hindsight) == SAMPLES
    assert result.stderr == "Read 2 rows of usage from 2 files into hindsight.duckdb.\n"
    assert result.stdout == ""


def test_odd_file_names_are_plain_paths(hindsight):
    duckdb.sql(f"COPY (FROM '{saved(USAGE, 'u.csv')}' LIMIT 1) TO 'one.parquet'")
    Path("s3:/pod=other").mkdir(parents=True)
    Path("one.parquet").rename("s3:/pod=other/it's [a]*.csv")
    saved("not this one", "s3:/pod=other/it's a.csv")
    second = saved(f"{HEADER}\n{SECOND}", "?{b}.parquet.gz")
    hindsight("import", "usage", "s3://pod=other/it's [a]*.csv", second)
    assert samples(hindsight) == SAMPLES


def test_parquet_of_other_types_is_converted(hindsight):
    duckdb.sql("""COPY (
        SELECT 1767225600123456789 AS "Timestamp", 7 AS namespace, 'job' AS workload_kind,
            'w'::BLOB AS workload, ' p ' AS pod, 'c' AS container, 0.1::FLOAT AS cpu_cores,
            '1Ki' AS memory_bytes, 'NaN'::DOUBLE AS cpu_request_cores,
            2.0::DECIMAL(9, 1) AS memory_request_bytes, 0 AS __index_level_0__
    ) TO 'file' (FORMAT parquet)""")
    hindsight("import", "usage", "file")
    assert hindsight.query("SELECT epoch_us(timestamp), * EXCLUDE (timestamp) FROM usage") == [
        (1767225600123456, "default", "7", "Job", "w", "p", "c", 0.1, 1024, None, 2)
    ]


def test_a_map_and_constants_read_another_export(hindsight):
    text = "offset,name,cpu,mem: MiB,note\n60,web-1,1001,1.5,x\n"
    options = ["--map=timestamp=offset:s", "--map=pod=name", "--map=workload=name"]
    options += ["--map=cpu_cores=cpu:m", "--map=memory_bytes=mem: MiB:Mi", "--set=namespace=a"]
    options += ["--set=workload_kind=Pod", "--set=container=it's", "--set=cpu_request_cores=2"]
    assert "no column note" in hindsight.error("import", "usage", saved(text), *options)
    hindsight("import", "usage", "file", *options, "--ignore-unknown-columns")
    assert hindsight.query("SELECT epoch(timestamp), * EXCLUDE (timestamp) FROM usage") == [
        (60, "default", "a", "Pod", "web-1", "web-1", "it's", 1.001, 1572864, 2, None)
    ]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (USAGE.replace("cpu_cores", "cpu_core"), [], ["'cpu_core', did you mean cpu_cores?"]),
        (USAGE.replace("pod,container", "x,y"), [], ["needs columns pod, container"]),
        (USAGE.replace("workload,", "Pod,"), [], ["'pod' twice"]),
        (USAGE, ["--map=pod=pood"], ["no column 'pood'", "Did you mean pod?"]),
        (USAGE, ["--set=namespce=a"], ["Did you mean namespace?"]),
        (USAGE, ["--map=cpu_cores=cpu_cores:Mi"], ["Mi is no unit"]),
        (USAGE, ["--timezone=Berlin"], ["no zone Berlin"]),
        (f"{FIRST}\n{SECOND}", [], ["no header"]),
        (USAGE[:-18], [], ["line 3", "has 6 values", "cut off"]),
        (USAGE.replace("0.25", "0,25"), [], ["line 2", "has 9 values"]),
        (USAGE.replace("web-1", '"web-1', 1), [], ["line 2", "quoted value"]),
        (USAGE.replace("shop", "caf\xe9").encode("latin-1"), [], ["line 2", "Save it as UTF-8"]),
        (gzip.compress(USAGE.encode())[:-9], [], ["cut-off gzip"]),
        (b"PAR1 and no more", [], ["file is a damaged or cut-off Parquet"]),
        (b"PK\x03\x04", [], ["save the sheet as CSV"]),
        ("\n", [], ["file is empty"]),
        ("[[1, 2]]", [], ["not an object"]),
        (json.dumps(RECORDS, indent=1)[:-30], [], ["line 20", "cut off"]),
    ],
)
def test_what_cannot_be_read_is_named(hindsight, text, options, words):
    message = hindsight.error("import", "usage", saved(text), *options)
    assert [word for word in words if word not in message] == [], message


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (
            f"Title\n\n{HEADER}\n\n{FIRST}\n \n{FIRST}\n{SECOND}".replace("app,0", '"a\nb",0'),
            "line 10:",
        ),
        ("\n\n".join(map(json.dumps, RECORDS)), "line 3:"),
        (json.dumps(RECORDS, indent=1).replace("web-1", '{\\"'), "line 12:"),
        (json.dumps(RECORDS), "line 1, row 2:"),
    ],
)
def test_a_fault_is_given_with_its_real_line(hindsight, text, place):
    message = hindsight.error("import", "usage", saved(text.replace("1.125", "lots")))
    assert f"file, {place} cpu_cores 'lots' is not a number" in message


def test_rows_that_start_with_a_kind_are_not_manifests(hindsight):
    rows = [{"kind": record["workload_kind"]} | record for record in RECORDS]
    hindsight("import", "usage", saved(json.dumps(rows)), "--map=workload_kind=kind")
    assert samples(hindsight) == SAMPLES


def test_a_parquet_column_whose_name_is_damaged(hindsight):
    duckdb.sql("COPY (SELECT 1 AS timestamp) TO 'good' (FORMAT parquet)")
    damaged = Path("good").read_bytes().replace(b"timestamp", b"time\xfftamp")
    assert "damaged" in hindsight.error("import", "usage", saved(damaged))
