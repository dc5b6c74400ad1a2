"""Traces and metrics through OpenTelemetry: `Engine(observers=[OpenTelemetry()])`.

A span cannot move between processes, so a run has one for each pass: from a worker's taking it up
until it parks, blocks or ends. Arguments, results and error messages are never exported.
"""

import time
from contextlib import AbstractContextManager, nullcontext
from types import TracebackType

from msgspec import Struct

from everystep import codec
from everystep.extras import missing_extra
from everystep.model.claims import Claim
from everystep.model.exits import Ending, Exit, Leave
from everystep.model.records import FAILED, Record
from everystep.worker.observer import Observer

try:
    from opentelemetry import context, metrics, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    raise missing_extra("otel") from None

__all__ = ["OpenTelemetry"]

# The SDK's own boundaries suit milliseconds. A run may take from one of those to a week.
_SECONDS = 0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600, 21600, 86400, 604800
# Not the global propagator, which would store a request's baggage with the run.
_PROPAGATOR = TraceContextTextMapPropagator()
_HEADERS = "traceparent", "tracestate"


class _Pass(Struct):
    run: Claim  # kept, so that its `id()` is not reused
    span: trace.Span
    context: context.Context


class OpenTelemetry(Observer):
    """Spans and metrics for runs and steps. The providers default to the global ones.

    Give it also to engines that only start runs: that is what joins a run to its request's trace.
    """

    def __init__(
        self,
        tracer_provider: trace.TracerProvider | None = None,
        meter_provider: metrics.MeterProvider | None = None,
    ) -> None:
        self._tracer = trace.get_tracer("everystep", tracer_provider=tracer_provider)
        meter = metrics.get_meter("everystep", meter_provider=meter_provider)

        def timer(name: str, description: str) -> metrics.Histogram:
            return meter.create_histogram(
                name, "s", description, explicit_bucket_boundaries_advisory=_SECONDS
            )

        self._run_duration = timer("everystep.run.duration", "From a run's start to its end")
        self._queue_delay = timer("everystep.run.queue_delay", "How long a due run was queued")
        self._step_duration = timer("everystep.step.duration", "One recorded attempt of a step")
        self._active = meter.create_up_down_counter(
            "everystep.runs.active", "{run}", "Runs that this process is working on"
        )
        self._blocked = meter.create_counter(
            "everystep.runs.blocked", "{run}", "Times that a run came to need a person or a fix"
        )
        self._passes: dict[int, _Pass] = {}

    def carrier(self, parent: Claim | None) -> str | None:
        if parent is None:
            return _to_text(context.get_current())
        found = self._passes.get(id(parent))
        return _to_text(found.context) if found else parent.trace

    def claimed(self, run: Claim) -> None:
        labels = {"everystep.workflow": run.workflow}
        span = self._tracer.start_span(
            f"run {run.workflow}",
            _from_text(run.trace),
            trace.SpanKind.CONSUMER,
            {**labels, "everystep.run.id": run.id, "everystep.run.pass": run.fencing_token},
        )
        inside = trace.set_span_in_context(span, context.Context())
        self._passes[id(run)] = _Pass(run, span, inside)
        run.trace = run.trace or _to_text(inside)
        self._active.add(1, labels, inside)
        self._queue_delay.record(max(run.queued_for, 0), labels, inside)

    def attempting(
        self, run: Claim, key: str, name: str, attempt: int
    ) -> AbstractContextManager[object]:
        if (found := self._passes.get(id(run))) is None:
            return nullcontext()
        if not found.span.is_recording():
            # What the step calls must still see that this trace is not sampled.
            return _Current(found.span)
        attributes: dict[str, str | int] = {
            "everystep.workflow": run.workflow,
            "everystep.run.id": run.id,
            "everystep.step.key": key,
            "everystep.step.attempt": attempt,
        }
        return _Step(self._tracer.start_span(f"step {name}", found.context, attributes=attributes))

    def committed(self, run: Claim, record: Record) -> None:
        if record.attempt and (found := self._passes.get(id(run))):
            labels = {
                "everystep.workflow": run.workflow,
                "everystep.step": record.name,
                "everystep.status": record.kind,
            }
            self._step_duration.record(record.seconds, labels, found.context)

    def left(self, run: Claim, how: Exit | None) -> None:
        if (found := self._passes.pop(id(run), None)) is None:
            return
        span, inside, labels = found.span, found.context, {"everystep.workflow": run.workflow}
        self._active.add(-1, labels, inside)
        if isinstance(how, Ending):
            status = how.status
            age = max(time.time() - run.created_at, 0)
            self._run_duration.record(age, {**labels, "everystep.status": status}, inside)
            if status == FAILED:
                _mark_failed(span, codec.describe_error(how.result)["type"])
        elif isinstance(how, Leave):
            status = how.status
            if how.block:
                reason = {"everystep.block.reason": how.block.reason}
                self._blocked.add(1, {**labels, **reason}, inside)
                span.set_attributes(reason)
                _mark_failed(span, "RunBlocked")
        else:
            status = "continued" if how else "lost"
        span.set_attribute("everystep.status", status)
        span.end()


class _Current:
    """Makes a span the current one. `trace.use_span` is slower, and exports error messages."""

    __slots__ = ("_span", "_token")

    def __init__(self, span: trace.Span) -> None:
        self._span = span

    def __enter__(self) -> None:
        self._token = context.attach(trace.set_span_in_context(self._span))

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        context.detach(self._token)


class _Step(_Current):
    __slots__ = ()

    def __exit__(
        self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, traceback)
        if kind:
            _mark_failed(self._span, kind.__name__)
        self._span.end()


def _mark_failed(span: trace.Span, error_type: str) -> None:
    span.set_attribute("error.type", error_type)
    span.set_status(trace.StatusCode.ERROR)


def _to_text(within: context.Context) -> str | None:
    headers: dict[str, str] = {}
    _PROPAGATOR.inject(headers, within)
    return " ".join(headers[name] for name in _HEADERS if name in headers) or None


def _from_text(text: str | None) -> context.Context:
    """The stored trace context. Never the current one, which is whatever opened the engine."""
    headers = dict(zip(_HEADERS, text.split(" ", 1), strict=False)) if text else {}
    return _PROPAGATOR.extract(headers, context.Context())
