"""Fault injection immediately before or after one of the command's writes."""

import re
import signal
from dataclasses import dataclass

from pyspark.errors import PySparkException

CONNECTION_LOST = "connection-lost"
INTERRUPT = "interrupt"


@dataclass
class Hook:
    """Fires once, at the first call that matches `pattern`: a SQL statement, or a writer method as in `writer.save`.

    `before` and `after` are each SQL that runs in another session, `CONNECTION_LOST` or `INTERRUPT`.
    """

    pattern: str
    before: str | None = None
    after: str | None = None


def install_hooks(spark, other_session, patch, hooks):
    """Return the list of hooks that have not fired yet."""
    pending_hooks, execute_sql = list(hooks), type(spark).sql

    def perform_action(action):
        if action == CONNECTION_LOST:
            raise PySparkException(CONNECTION_LOST)
        if action == INTERRUPT:
            signal.raise_signal(signal.SIGINT)
        elif action:
            execute_sql(other_session, action).collect()

    def wrap_method(owner, method_name):
        method = getattr(owner, method_name)

        def call_with_hook(self, *arguments, **keywords):
            call_text = arguments[0] if method_name == "sql" else f"writer.{method_name}"
            hook = next((hook for hook in pending_hooks if re.match(hook.pattern, call_text)), None)
            if hook is None:
                return method(self, *arguments, **keywords)
            pending_hooks.remove(hook)
            perform_action(hook.before)
            result = method(self, *arguments, **keywords)
            perform_action(hook.after)
            return result

        patch.setattr(owner, method_name, call_with_hook)

    wrap_method(type(spark), "sql")
    wrap_method(type(spark.range(1).write), "save")
    for method_name in ("overwrite", "append", "create"):
        wrap_method(type(spark.range(1).writeTo("unused")), method_name)
    return pending_hooks
