import os
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import grpc
import pytest

from usher_weights import Answer, ConfigError, Flat, Job, PerJob, PerRunTime, PerTenant, Tenant
from usher_weights._proto import weights_pb2 as pb
from usher_weights._service import Service


def configured(weight):
    service = Service(weight, "1.0")
    return service, service.configure(pb.ConfigureRequest()).scope


def test_a_weight_sees_every_field_of_the_request():
    seen = []

    def spy(now, job):
        seen.append((now.wall, job))
        return Answer([(-1, 0), (2, 1)], reason="why", ask_again=timedelta(minutes=1))

    service, scope = configured(PerJob(spy))
    names = {
        "id": "a",
        "namespace": "b",
        "tenant": "c",
        "meta": {"k": "v"},
        "priority": 1,
        "size": 2,
        "count": 3,
        "memory_mb": 4,
        "resources": {"gpu": 5},
    }
    request = pb.ScoreJobsRequest(instant={"wall_ms": 1500}, jobs=[pb.Job(**names, waited_ms=5, cpu_mhz=6)])
    (answer,) = service.score_jobs(request).answers
    assert scope == pb.SCOPE_JOB
    job = Job(**names, waited=timedelta(milliseconds=5), cpu=6)
    assert seen == [(datetime.fromtimestamp(1.5, timezone.utc), job)]
    assert answer == pb.Answer(points=[-1, 0, 2, 1], reason="why", ask_again_ms=60_000)


def test_tenants_are_scored():
    service, scope = configured(PerTenant(lambda _, tenant: Answer(error=f"no budget for {tenant.name}")))
    (answer,) = service.score_tenants(pb.ScoreTenantsRequest(tenants=[{"name": "x"}])).answers
    assert (scope, answer.error) == (pb.SCOPE_TENANT, "no budget for x")


def test_a_weight_is_told_a_tenants_policy():
    seen = []
    service, _ = configured(PerTenant(lambda _, tenant: seen.append(tenant) or Answer([(0, 1)])))
    told = {
        "path": ("ml", "vision"),
        "shares": 2.5,
        "max_running": 1,
        "max_queued": 2,
        "max_priority": 3,
        "quota": {"gpu": 4},
        "guarantee": {"gpu": 2},
        "budget": {"cores": 10},
        "budget_left": {"cores": 0},
    }
    service.score_tenants(pb.ScoreTenantsRequest(tenants=[{"name": "vision", **told}, {"name": "x"}]))
    assert {name: getattr(seen[0], name) for name in told} == told
    assert (seen[1].path, seen[1].shares, seen[1].budget_left) == (("x",), 1, {})
    assert seen == [Tenant("vision"), Tenant("x")]


def test_a_weight_is_told_the_expected_run_time_if_there_is_one():
    seen = []
    service, _ = configured(Flat(lambda job: seen.append(job.expected_run_time) or 0))
    service.score_jobs(pb.ScoreJobsRequest(jobs=[{"expected_run_time_ms": 90_000}, {}]))
    assert seen == [timedelta(seconds=90), None]


def test_a_curve_over_run_times_is_given_for_each_tenant():
    service, scope = configured(PerRunTime(lambda _, tenant: Answer([(0, 1), (60, 0)])))
    (answer,) = service.score_tenants(pb.ScoreTenantsRequest(tenants=[{"name": "x"}])).answers
    assert (scope, list(answer.points)) == (pb.SCOPE_RUN_TIME, [0, 1, 60, 0])


def test_one_jobs_exception_spares_the_rest():
    service, _ = configured(Flat(lambda job: 1 / job.count if job.id != "none" else None))
    answers = service.score_jobs(pb.ScoreJobsRequest(jobs=[{}, {"id": "none"}, {"count": 2}])).answers
    assert answers[0].error.startswith("uncaught ZeroDivisionError")
    assert answers[1].error.startswith("uncaught TypeError")
    assert list(answers[2].points) == [0, 0.5]


def test_settings_are_refused_by_a_weight_that_has_none():
    request = pb.ConfigureRequest(
        config={"file": "f", "settings": [{"name": "boost", "line": 4, "json": "1"}]}
    )
    with pytest.raises(ConfigError, match=r"^f:4: Unsupported argument"):
        Service(Flat(lambda _: 0), "").configure(request)


PLUGIN = [sys.executable, "-c", "from usher_weights import *; serve(Flat(lambda job: 1), version='7')"]


def test_the_process_serves_until_its_input_ends(tmp_path_factory):
    env = os.environ | {"USHER_PLUGIN": "weight", "PLUGIN_UNIX_SOCKET_DIR": str(tmp_path_factory.mktemp("s"))}
    with subprocess.Popen(
        PLUGIN, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as plugin:
        core, protocol, network, socket, transport = plugin.stdout.readline().strip().split("|")
        assert (core, protocol, network, transport) == ("1", "1", "unix", "grpc")
        with grpc.insecure_channel(f"unix:{socket}") as channel:
            reply = channel.unary_unary("/usher.weights.v1.Weight/Configure")(b"", timeout=60)
        assert pb.ConfigureResponse.FromString(reply).version == "7"
        plugin.stdin.close()
        assert plugin.wait(timeout=60) == 0


def test_run_by_hand_it_says_what_it_is():
    result = subprocess.run(PLUGIN, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "plugin_dir" in result.stderr
