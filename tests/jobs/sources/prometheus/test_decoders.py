"""Fuzz the decoders: damaged bytes give a ValueError or a well-formed block, and nothing else."""

import json
import os
import random
import subprocess
import sys
from contextlib import suppress

import google_crc32c
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hindsight.jobs.sources.prometheus import protobuf
from hindsight.jobs.sources.prometheus.blocks import joined
from hindsight.jobs.sources.prometheus.chunk_stream import ChunkStream
from hindsight.jobs.sources.prometheus.json_samples import LiftedJson, export_block, matrix_block
from hindsight.jobs.sources.prometheus.protobuf import bytes_field, number_field
from support.outside import ROOT
from support.reading import contents

FOREVER = -(2**62), 2**62


def bits(text):
    text = text.replace(" ", "")
    return int(text + "0" * (-len(text) % 8), 2).to_bytes(-(-len(text) // 8))


# By hand: 1.0 at 1000 ms, the same 10 ms later, 3.0 after 13 ms more, and 1.0 after 11 ms more.
# 1.0 XOR 3.0 is 0x7FF8000000000000: one leading zero, then twelve ones.
CHUNK = b"\x00\x04\xd0\x0f\x3f\xf0\x00\x00\x00\x00\x00\x00\x0a" + bits(
    "0  10 00000000000011 11 00001 001100 111111111111  10 11111111111110 10 111111111111"
)


def message_of(chunk):
    label = bytes_field(1, bytes_field(1, b"__name__") + bytes_field(2, b"up"))
    return bytes_field(1, label + bytes_field(2, number_field(3, 1) + bytes_field(4, chunk)))


def framed(message):
    return number_field(0, len(message))[1:] + google_crc32c.value(message).to_bytes(4) + message


def decode_stream(body):
    known = {}

    def labels_of(_, encoded):
        list(protobuf.fields(encoded, 1))
        return known.setdefault(encoded, {"encoded": encoded.hex() or "none"})

    return contents(ChunkStream.of(body).decode(labels_of, *FOREVER))


def decode_matrix(body):
    lifted = LiftedJson.of(body, in_pairs=True)
    entries = json.loads(lifted.rest)
    if not isinstance(entries, list):
        raise ValueError("the envelope's reader refuses this")
    return contents(joined([matrix_block(lifted, entries, *FOREVER)]))


def decode_export(body):
    return contents(joined([export_block(body, *FOREVER)]))


def test_a_chunk_that_was_encoded_by_hand():
    (samples,) = decode_stream(framed(message_of(CHUNK))).values()
    assert samples == [(1000, "1.0"), (1010, "1.0"), (1023, "3.0"), (1034, "1.0")]


@pytest.mark.parametrize(
    "chunk", [CHUNK[:n] for n in range(len(CHUNK))] + [b"\xff\xff" + CHUNK[2:]]
)
def test_a_chunk_with_fewer_samples_than_it_claims_is_refused(chunk):
    with pytest.raises(ValueError, match=r"fewer samples|malformed"):
        decode_stream(framed(message_of(chunk)) + framed(message_of(CHUNK)))


def test_fields_of_a_later_version_are_passed_over():
    extra = number_field(9, 2**63) + bytes_field(200, b"x" * 300) + b"\x59" + bytes(8)
    plain = decode_stream(framed(message_of(CHUNK)))
    assert decode_stream(framed(extra + message_of(CHUNK) + extra)) == plain


SERIES = st.dictionaries(
    st.text(min_size=1) | st.sampled_from(["values", '"values":[']),
    st.dictionaries(st.integers(0, 2**41), st.floats(allow_nan=False), min_size=1, max_size=5),
    max_size=4,
)


@given(SERIES, st.sampled_from([None, 0, 2]), st.booleans())
def test_json_is_read_as_it_was_written(all_series, indent, sort_keys):
    expected = {
        frozenset({"values": name}.items()): [(t, repr(v)) for t, v in sorted(samples.items())]
        for name, samples in all_series.items()
    }
    matrix = [
        {"values": [[t / 1000, repr(v)] for t, v in samples.items()], "metric": {"values": name}}
        for name, samples in all_series.items()
    ]
    lines = [
        {"metric": {"values": name}, "values": [value], "timestamps": [time]}
        for name, samples in all_series.items()
        for time, value in samples.items()
    ]
    body = json.dumps(matrix, indent=indent, sort_keys=sort_keys, ensure_ascii=sort_keys)
    assert decode_matrix(body.encode()) == expected
    body = "".join(json.dumps(line, sort_keys=sort_keys) + "\n" for line in lines)
    assert decode_export(body.encode()) == expected


def test_exported_staleness_markers_are_left_out():
    line = b'{"metric":{"a":"b"},"values":[1,null,NaN,"Infinity"],"timestamps":[1,2,3,4]}\n'
    assert list(decode_export(line).values()) == [[(1, "1.0"), (4, "inf")]]


@pytest.mark.parametrize(
    "values",
    [
        '[1,"2"]',
        "[[1]]",
        '[[1,"2",3]]',
        '[[1 "2"]]',
        '[[1,"2"],]',
        '[[1,"x"]]',
        '[[1,""]]',
        '[["NaN","1"]]',
        '[[1,"2"][2,"3"]]',
        '[[[1,"2"]]]',
    ],
)
def test_malformed_samples_are_refused(values):
    with pytest.raises(ValueError, match="sample"):
        decode_matrix(f'[{{"metric":{{}},"values":{values}}}]'.encode())


def test_an_export_with_uneven_arrays_is_refused():
    with pytest.raises(ValueError, match="lacks values or timestamps"):
        decode_export(b'{"metric":{},"values":[1,2],"timestamps":[1]}\n')


def mutated(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        new = [b"", chance.randbytes(1), b"\xff" * 10, bytes(12), data[other : other + 20]]
        data[at : at + chance.choice([0, 1, 1, 1, 8, 999])] = chance.choice(new)
    return bytes(data)


def fuzz(rounds):
    """Returns how many damaged inputs each decoder still read. Checksums are made to fit."""
    chance = random.Random(7)
    long_chunk = b"\x00\x50" + CHUNK[2:] + bytes(24)
    matrix = b'[{"metric":{"a":"\\""},"values":[[1.5,"2"],[3,"NaN"]]},{"metric":{},"values":[]}]'
    export = b'{"metric":{"a":"b"},"values":[1,null,2e3],"timestamps":[1,2,3]}\n' * 2
    cases = [
        (decode_stream, lambda: framed(message_of(mutated(chance, long_chunk)))),
        (decode_stream, lambda: framed(mutated(chance, message_of(CHUNK) * 2))),
        (decode_stream, lambda: mutated(chance, framed(message_of(CHUNK)) * 2)),
        (decode_matrix, lambda: mutated(chance, matrix)),
        (decode_export, lambda: mutated(chance, export)),
    ]
    survivors = [0] * len(cases)
    for _ in range(rounds):
        for number, (decode, make) in enumerate(cases):
            with suppress(ValueError):
                decode(make())
                survivors[number] += 1
    return survivors


def test_no_damage_leads_outside_an_array(tmp_path):
    """In a process of its own, whose kernels are compiled to raise IndexError if it does."""
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    env = os.environ | checked | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(
        [sys.executable, __file__, "3000"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert all(0 < count < 3000 for count in json.loads(done.stdout))


if __name__ == "__main__":
    print(fuzz(int(sys.argv[1])))
