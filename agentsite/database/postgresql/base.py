"""Django's PostgreSQL backend, made to outlast a restart of the server and to take any text."""

from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.adapt import Dumper
from psycopg_pool import ConnectionPool, PoolTimeout

from chat.agent.text import repair_text


class RepairedText(Dumper):
    """A NUL in a search, a name or a filter would be an error, where SQLite finds nothing."""

    def dump(self, obj: str) -> bytes:
        return repair_text(obj).encode()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not (pool := self.pool):  # Django takes none to create or drop a database
            return super().get_new_connection(conn_params)
        if pool.closed:
            psycopg.connect(**conn_params).close()  # a wrong address need not wait for the timeout
        try:
            return self._healthy_connection(pool, conn_params)
        except PoolTimeout:
            psycopg.connect(**conn_params).close()  # raises the cause, which the pool only logs
            raise psycopg.OperationalError(
                f"none of this process's {pool.max_size} connections came free within "
                f"{pool.timeout:g} s (AGENT_DATABASE_POOL sets how many there are)"
            ) from None

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.connection.adapters.register_dumper(str, RepairedText)

    def close_if_health_check_failed(self) -> None:
        """Called before each query. A thread outside a request keeps its connection for days."""
        if self.connection is None or not self.autocommit or self.in_atomic_block:
            return
        try:
            # These send nothing and never wait. A server that has gone left a notice, then the end.
            self.connection.pgconn.consume_input()
            self.connection.pgconn.consume_input()
        except psycopg.Error:
            self.close()

    def _healthy_connection(self, pool: ConnectionPool[Any], conn_params: dict[str, Any]) -> Any:
        # The pool's own check sleeps 1, 2, 4… s between dead connections, and a restart of the
        # server leaves nothing else. So the first dead one has all of them replaced.
        connection = super().get_new_connection(conn_params)
        try:
            pool.check_connection(connection)
        except psycopg.Error:
            pool.putconn(connection)
            pool.check()
            return super().get_new_connection(conn_params)
        return connection
