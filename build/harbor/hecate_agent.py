"""Runs Hecate as an agent of Harbor. See docs/harbor.md."""

import json
import os
import shlex
from pathlib import Path

from harbor.agents.base import BaseAgent
from harbor.agents.capabilities import AgentCapabilities
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

PROGRAM = "/tmp/hecate-cli"


class Hecate(BaseAgent):
    """Copies the program that HECATE_BIN names into the task's container, and gives it the task there."""

    capabilities = AgentCapabilities(atif=True)
    _version: str | None = None

    @staticmethod
    def name() -> str:
        return "hecate"

    def version(self) -> str | None:
        return self._version

    async def setup(self, environment: BaseEnvironment) -> None:
        built = os.environ.get("HECATE_BIN", "")
        if not Path(built).is_file():
            raise ValueError("HECATE_BIN names no file. Point it at a Linux build of hecate-cli.")
        await environment.upload_file(built, PROGRAM)
        started = await environment.exec(f"chmod 755 {PROGRAM} && {PROGRAM} --version", user="root")
        if started.return_code != 0:
            raise RuntimeError(f"Hecate does not start in the container: {started.stderr or started.stdout}")
        self._version = started.stdout.split()[-1]

    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        provider, _, model = (self.model_name or "").partition("/")
        if not model:
            raise ValueError("Give the model as PROVIDER/MODEL, such as anthropic/claude-sonnet-4-6.")
        env = _variables(provider)
        logs = shlex.quote(str(self.environment_logs_dir))
        flags = ["--provider", provider, "--model", model, *shlex.split(os.environ.get("HECATE_RUN_FLAGS", ""))]
        # The container is thrown away, so every approval is answered with yes.
        run = shlex.join([PROGRAM, "run", "--auto", "--install-packages", "--answers", *flags, "--", instruction])
        try:
            await environment.exec(f"yes | {run} > {logs}/hecate.txt 2>&1", env=env)
        finally:  # also when Harbor's time limit ends the run
            export = await environment.exec(
                f"id=$({PROGRAM} tasks --limit 1 | grep -o 'task_[a-z0-9]*' | head -n 1) && "
                f'{PROGRAM} tasks cancel "$id" > /dev/null 2>&1; '
                f'{PROGRAM} tasks export "$id" --atif > {logs}/trajectory.json || {{ cat {logs}/hecate.txt; exit 1; }}',
                env=env,
            )
        if export.return_code != 0:
            raise RuntimeError(f"Hecate started no run: {export.stdout}")

    def populate_context_post_run(self, context: AgentContext) -> None:
        try:
            totals = json.loads((self.logs_dir / "trajectory.json").read_text())["final_metrics"]
        except (OSError, ValueError):
            return
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals.get("total_cost_usd")


def _variables(provider: str) -> dict[str, str]:
    """Defines the provider from the host's PROVIDER_ variables, or from its vendor's usual key."""
    prefix = f"PROVIDER_{provider.upper()}_"
    env = {name: value for name, value in os.environ.items() if name.startswith(prefix)}
    usual_key = os.environ.get(f"{provider.upper()}_API_KEY")
    if usual_key and prefix + "KEY_COMMAND" not in env:
        env.setdefault(prefix + "API_KEY", usual_key)
    return env | {
        prefix + "PRECONFIGURED": "1",
        "HECATE_ALLOW_NO_SANDBOX": "1",
        "HECATE_DATA_DIR": "/tmp/hecate-data",
    }
