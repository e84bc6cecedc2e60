"""Embeddings from a server."""

import math
import struct

import pytest
from aiohttp import web

from lexiprobe.clients import Fault
from lexiprobe.common.exchange import Message, Usage
from support.asking import KEY, error, model_at, reply

CUP = [Message("user", "cup")]


def test_the_request_is_that_of_openais_sdk(vendors):
    from openai import OpenAI

    sdk = OpenAI(base_url=vendors.url, api_key=KEY, _strict_response_validation=True)
    theirs = sdk.embeddings.create(model="toy", input=["query: cup"], encoding_format="float", dimensions=6)
    ours = reply(model_at(vendors, "openai", endpoint="embeddings", params={"dimensions": 6, "prompt": "query: "}), CUP)
    assert vendors.received[0][:2] + vendors.received[0][3:] == vendors.received[1][:2] + vendors.received[1][3:]
    assert (list(struct.unpack("<6f", ours.vector)), ours.usage) == (theirs.data[0].embedding, Usage(100, 0))


def test_the_request_is_that_of_mistrals_sdk(vendors):
    from mistralai.client import Mistral

    sdk = Mistral(server_url=vendors.origin, api_key=KEY)
    vendors.intercept = lambda _: web.json_response({}, status=418) if len(vendors.received) == 1 else None
    with pytest.raises(Exception, match="418"):
        sdk.embeddings.create(model="toy", inputs=["cup"], encoding_format="float", output_dimension=6)
    reply(model_at(vendors, "mistral", endpoint="embeddings", params={"dimensions": 6}), CUP)
    theirs, ours = vendors.received
    assert (ours.path, ours.body) == (theirs.path, theirs.body)


@pytest.mark.parametrize("data", ["[]", '[{"embedding": []}]', '[{"embedding": [1, NaN]}]', '[{"embedding": [1e39]}]'])
def test_a_response_without_a_usable_vector_is_no_reply(vendors, data):
    vendors.intercept = lambda _: web.Response(text=f'{{"data": {data}}}')
    assert error(model_at(vendors, "vllm", endpoint="embeddings"), CUP).fault is Fault.TRANSIENT


def test_embeddings_rate_pairs_and_each_word_is_paid_for_once(lab, vendors):
    vendors.instant = True
    usual = {"provider": "openai", "endpoint": "embeddings", "answer": None, "api_key_env": "TEST_KEY"}
    lab.rating_sweep(vendors, models={"live": {}, "batch": {"model": "other", "batch": True}}, **usual)
    lab.write("pairs.csv", "word1,word2,score\ncup,mug,9\ncup,cat,2\ncat,sky,1\n")
    lab.run()
    lab.run()
    assert vendors.draws == 8
    # The stand-in's vectors are 1 followed by the number of times that each vowel occurs.
    assert lab.observations()["rating"].to_list() == pytest.approx([1, 0.5, 1 / math.sqrt(2)] * 2)
