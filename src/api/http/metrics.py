"""What /metrics reports. No label holds anything that a caller wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from analyst.agent.record import Record

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 120, 170, 300)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("analyst_requests", "HTTP requests.", ["route", "status"], registry=registry)
        self.running = Gauge("analyst_runs_running", "Runs at work.", registry=registry)
        self.queued = Gauge("analyst_runs_queued", "Runs that wait for their turn.", registry=registry)
        self.shared = Counter(
            "analyst_repeats", "Repeated requests that joined a run or reused its plan.", ["how"], registry=registry
        )
        self._runs = Counter("analyst_runs", "Runs that ended.", ["status", "planner"], registry=registry)
        self._seconds = Histogram("analyst_run_seconds", "From arrival to answer.", buckets=_SECONDS, registry=registry)
        self._steps = Counter("analyst_steps", "Steps that ended.", ["specialist", "status"], registry=registry)
        self._calls = Counter("analyst_model_calls", "Requests to the model.", ["outcome"], registry=registry)
        self._tokens = Counter("analyst_model_tokens", "Model tokens.", ["kind"], registry=registry)

    def count_run(self, record: Record) -> None:
        self._runs.labels(record.status, record.planner or "none").inc()
        self._seconds.observe(record.seconds or 0)
        if record.reused_plan:
            self.shared.labels("reused").inc()
        for step in record.steps:
            self._steps.labels(step.specialist, step.status).inc()
        for call in record.calls:
            self._calls.labels("failed" if call.error else "ok").inc()
            self._tokens.labels("prompt").inc(max(0, call.prompt_tokens))
            self._tokens.labels("completion").inc(max(0, call.completion_tokens))
