"""A receiver of OTLP over HTTP, which reads it with OpenTelemetry's own message classes."""

import sys
from dataclasses import dataclass
from pathlib import Path

from harness import Raw, wait_until
from harness.http_server import HttpServer
from local_model import venvs


def _read_request(body):
    python = venvs.ensure_quickly(Path(__file__).with_name("otlp.txt"), "OpenTelemetry's messages")
    packages = str(next(python.parents[1].glob("lib/python*/site-packages")))
    if packages not in sys.path:
        sys.path.insert(0, packages)
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    return ExportTraceServiceRequest.FromString(body)


def _plain(value):
    kind = value.WhichOneof("value")
    return [_plain(each) for each in value.array_value.values] if kind == "array_value" else getattr(value, kind)


@dataclass
class Span:
    raw: object
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict

    @property
    def traceparent(self):
        return f"00-{self.trace}-{self.id}-01"


class Collector(HttpServer):
    """Gives its `answers` in order, and then takes what comes."""

    def __init__(self):
        _read_request(b"")
        self.requests, self.answers, self.spans, self.resource = [], [], [], {}
        super().__init__(self._answer)
        self.url = f"http://127.0.0.1:{self.port}"

    def _answer(self, request):
        self.requests.append(request)
        if self.answers:
            return self.answers.pop(0)
        assert request.headers["Content-Type"] == "application/x-protobuf"
        for source in _read_request(request.body).resource_spans:
            self.resource = {pair.key: _plain(pair.value) for pair in source.resource.attributes}
            for raw in source.scope_spans[0].spans:
                attributes = {pair.key: _plain(pair.value) for pair in raw.attributes}
                assert len(attributes) == len(raw.attributes)
                ids = (raw.trace_id.hex(), raw.span_id.hex(), raw.parent_span_id.hex())
                self.spans.append(Span(raw, raw.name, *ids, attributes))
        return Raw(b"", headers={"Content-Type": "application/x-protobuf"})

    def take_refusals(self):
        return []

    def named(self, name, count=1):
        """The spans with that name, in order of their start, once there are `count`."""
        wait_until(lambda: sum(span.name == name for span in self.spans) >= count, f"{count} spans called {name}")
        return sorted((span for span in self.spans if span.name == name), key=lambda s: s.raw.start_time_unix_nano)
