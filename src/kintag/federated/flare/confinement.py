"""What NVFlare would do that a party must not, and has no setting for."""

from typing import Any, NoReturn

from nvflare.fuel.f3.drivers import net_utils
from nvflare.fuel.utils import network_utils
from nvflare.private.defs import TrainingTopic
from nvflare.private.fed import authenticator
from nvflare.private.fed.app.deployer import simulator_deployer
from nvflare.private.fed.app.simulator import simulator_runner
from nvflare.private.fed.client.admin_commands import AdminCommands
from nvflare.private.fed.client.client_req_processors import ClientRequestProcessors
from nvflare.private.fed.utils.app_deployer import AppDeployer

from kintag.federated.flare import job
from kintag.federated.flare.pipes import News
from kintag.federated.flare.watches import tell

_SITE_REQUESTS = {
    TrainingTopic.CHECK_RESOURCE,
    TrainingTopic.CANCEL_RESOURCE,
    TrainingTopic.DEPLOY,
    TrainingTopic.START_JOB,
    TrainingTopic.NOTIFY_JOB_STATUS,
    TrainingTopic.ABORT,
}


def confine() -> None:
    """Call this before any of NVFlare runs."""
    # It finds its address by aiming a socket at a private network, only to report it.
    authenticator._get_client_ip = lambda: "127.0.0.1"
    # It finds free ports by binding every interface. The kit's port is the only one in use.
    net_utils.check_tcp_port = _no_other_port
    for module in (network_utils, simulator_runner, simulator_deployer):
        module.get_open_ports = _no_other_port
    # A site consults its policy only if the server's request asks it to, so the means to run
    # shell commands, configure logging or report the environment are taken out altogether.
    processors = ClientRequestProcessors.request_processors
    processors[:] = [each for each in processors if set(each.get_topics()) <= _SITE_REQUESTS]
    commands = AdminCommands.commands
    commands[:] = [each for each in commands if each.get_command_name() in ("abort", "bye")]


def _no_other_port(_: object) -> NoReturn:
    raise RuntimeError("NVFlare asked for a port besides the kit's.")


class OnlyOurJob(AppDeployer):  # type: ignore[misc]
    """Lets a site take only the job that its own kintag would write, byte for byte."""

    def deploy(self, *, app_data: bytes, **arguments: Any) -> Any:
        if not job.holds_exactly(app_data, job.site_app()):
            tell(News.REFUSED_JOB)
            return "this site runs only kintag's own job"
        return super().deploy(app_data=app_data, **arguments)
