"""The three skills, on a real PostgreSQL (as its superuser) and on a SQLite file."""

import asyncio
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from agent_skill_sql import describe_sql, execute_sql, query_sql
from agent_skill_sql.statements import bind
from agent_skills_core import SkillError
from agent_skills_core.testing import Harness, check_manifest
from hypothesis import given
from hypothesis import strategies as st

SCHEMA = """
    DROP TABLE IF EXISTS lines; DROP TABLE IF EXISTS orders;
    CREATE TABLE orders (id integer PRIMARY KEY, customer text NOT NULL, total numeric DEFAULT 0, data bytea);
    CREATE TABLE lines (order_id integer REFERENCES orders (id));
    INSERT INTO orders (id, customer) VALUES (1, 'Ada'), (2, 'Bo'), (3, 'Cy');"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


@pytest.fixture(scope="module")
def shared(postgres_server):
    with postgres_server.database() as url:
        yield url


def admin(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def pg(shared):
    admin(shared, SCHEMA)
    return shared


@pytest.fixture
def lite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a #1?.db")) as connection:
        connection.executescript(SCHEMA)
    return f"sqlite:///{tmp_path}/a #1?.db"


@pytest.fixture(params=["pg", "lite"])
def url(request):
    return request.getfixturevalue(request.param)


async def call(skill, url, sql=None, parameters=(), settings=None, **arguments):
    if sql:
        arguments |= {"sql": sql, "parameters": parameters or []}
    async with Harness(skill, settings={"url": url, **(settings or {})}) as harness:
        return await harness.call_json(arguments)


async def rows(url, sql, parameters=()):
    return (await call(query_sql, url, sql, parameters))["rows"]


def write(url, sql, parameters=(), **settings):
    return call(execute_sql, url, sql, parameters, {"writable": True, **settings})


async def fails(work, *kinds, saying="", applied=False):
    with pytest.raises(SkillError) as caught:
        await work
    assert caught.value.kind in kinds, caught.value
    assert saying in caught.value.message
    assert caught.value.applied is applied
    return caught.value


async def test_examples_and_manifest(url):
    check_manifest("agent_skill_sql")
    for skill in (query_sql, describe_sql, execute_sql):
        async with Harness(skill, settings={"url": url, "writable": True}) as harness:
            await harness.run_examples()


async def test_queries_and_placeholders(url):
    assert await rows(url, "-- all\n/* of it */ WITH o AS (SELECT id FROM orders) SELECT count(*) FROM o;") == [[3]]
    assert await rows(url, "SELECT $2, $1, '$3?%s'", ["'; --", 200]) == [[200, "'; --", "$3?%s"]]
    assert await rows(url, "SELECT ? * ?, ?", [200, 200, None]) == [[40000, None]]
    assert await rows(url, "SELECT id FROM orders WHERE customer = :who", {"who": "Bo"}) == [[2]]
    empty = await call(query_sql, url, "SELECT id, id FROM orders WHERE id = 0")
    assert empty == {"columns": ["id", "id"], "rows": [], "truncated": False, "next_offset": None}
    assert (await call(query_sql, url, "EXPLAIN SELECT * FROM orders"))["rows"]


@given(st.text(), st.sampled_from("$?"))
def test_quoted_text_is_never_a_placeholder(text, sign):
    literal = "'" + text.replace("'", "''") + "'"
    assert bind(f"SELECT {literal},?", [1], sign) == (f"SELECT {literal}, {sign}1 ", [1])


async def test_bad_input_names_its_cause(url):
    for sql, parameters, cause in [
        ("SELECT nope FROM orders", [], "nope"),
        ("SELECT ?", [1, 2], "2 values"),
        ("SELECT :a", {"b": 1}, ":a"),
        ("-- nothing", [], "must start"),
        ("SELECT 1\0", [], "NUL"),
        ("SELECT ?", [{"base64": "*"}], "base64"),
        ("SELECT ?", ["x" * 1_000_001], "larger than"),
    ]:
        await fails(rows(url, sql, parameters), "invalid_input", saying=cause)


async def test_pages_come_without_the_rest(url):
    page = await call(query_sql, url, ENDLESS + "SELECT i FROM n", limit=2, offset=3)
    assert (page["rows"], page["truncated"], page["next_offset"]) == ([[4], [5]], True, 5)
    assert not (await call(query_sql, url, "SELECT id FROM orders", limit=3))["truncated"]
    wide = await call(query_sql, url, "SELECT ? FROM orders", ["x" * 400_000])
    assert (len(wide["rows"]), wide["next_offset"]) == (2, 2)


async def test_a_query_changes_no_data(url):
    for sql in [
        "DELETE FROM orders",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "WITH d AS (DELETE FROM orders RETURNING id) SELECT * FROM d",
        "WITH x AS (SELECT 1) DELETE FROM orders",
        "EXPLAIN ANALYZE DELETE FROM orders",
        "SELECT * INTO copied FROM orders",
        "PRAGMA query_only = OFF",
    ]:
        await fails(call(query_sql, url, sql, settings={"writable": True}), "forbidden", "invalid_input")
    assert await rows(url, "SELECT count(*) FROM orders") == [[3]]


async def test_sqlite_writes_no_file(lite, tmp_path):
    for sql in [f"VACUUM INTO '{tmp_path}/x'", f"ATTACH '{tmp_path}/x' AS x", "PRAGMA journal_mode = WAL"]:
        await fails(rows(lite, sql), "forbidden")
        await fails(write(lite, sql, allow_schema_changes=True), "forbidden")
    await fails(rows(f"sqlite:///{tmp_path}/missing.db", "SELECT 1"), "misconfigured")
    assert len(list(tmp_path.iterdir())) == 1


async def test_sqlite_reads_a_replaced_file(lite, tmp_path):
    ask = {"sql": "SELECT count(*) FROM sqlite_master"}
    async with Harness(query_sql, settings={"url": lite}) as harness:
        assert (await harness.call(ask)).rows == (await harness.call(ask)).rows == [[2]]
        await write(f"sqlite:///{tmp_path}/new.db", "CREATE TABLE t (a)", allow_schema_changes=True)
        (tmp_path / "new.db").replace(lite.removeprefix("sqlite:///"))
        assert (await harness.call(ask)).rows == [[1]]


async def test_sqlite_virtual_tables(lite):
    await write(lite, "CREATE VIRTUAL TABLE notes USING fts5(body)", allow_schema_changes=True)
    await write(lite, "INSERT INTO notes VALUES ('hello there')")
    assert await rows(lite, "SELECT body, value FROM notes('hello'), json_each('[7]')") == [["hello there", 7]]


async def test_a_superuser_stays_inside_the_data(pg):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        admin(pg, f"CREATE FUNCTION dump() RETURNS int AS $$ COPY orders TO '{folder}/x'; SELECT 1 $$ LANGUAGE sql")
        admin(pg, "CREATE VIEW dumped AS SELECT dump()")
        for sql in [
            f"COPY orders TO '{folder}/x'",
            f"SELECT LO_EXPORT(lo_from_bytea(0, 'x'), '{folder}/x')",
            f"SELECT U&\"lo\\005fexport\"(1, '{folder}/x')",
            "SELECT set_config('role', 'none', true)",
            "SELECT query_to_xml('SELECT 1', true, true, '')",
            "SELECT pg_read_file('PG_VERSION')",
            "SELECT pg_terminate_backend(pg_backend_pid())",
            "SELECT * FROM pg_authid",
        ]:
            await fails(rows(pg, sql), "forbidden")
            await fails(write(pg, sql), "forbidden")
        await fails(rows(pg, "SELECT dump()"), "forbidden", saying="VOLATILE")
        await fails(rows(pg, "SELECT * FROM dumped"), "forbidden")
        assert not list(Path(folder).iterdir())
    admin(pg, "DROP FUNCTION dump CASCADE")
    assert await rows(pg, "SELECT random() < 2, 'system', pg_table_size('orders') > 0") == [[True, "system", True]]


async def test_row_security_never_hides_rows_silently(pg):
    admin(pg, "ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
    await fails(rows(pg, "SELECT * FROM orders"), "forbidden", saying="row-level security")


async def test_an_ordinary_role(pg):
    admin(pg, "CREATE ROLE sql_reader LOGIN PASSWORD 'test-password'; GRANT ALL ON orders TO sql_reader")
    admin(pg, "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM orders RETURNING id' LANGUAGE sql")
    url = pg.replace("//postgres:", "//sql_reader:")
    await fails(rows(url, "SELECT wipe()"), "forbidden", saying="read-only transaction")
    assert [table["name"] for table in (await call(describe_sql, url))["items"]] == ["orders"]
    assert (await write(url, "DELETE FROM orders"))["rows_affected"] == 3


async def test_writes_need_permission(url):
    await fails(call(execute_sql, url, "DELETE FROM orders"), "forbidden", saying="writable")
    await fails(write(url, "/* x */ drop table lines"), "forbidden", saying="allow_schema_changes")
    await fails(write(url, "DELETE FROM lines; DROP TABLE lines"), "invalid_input")
    await write(url, "DROP TABLE lines", allow_schema_changes=True)
    await fails(call(describe_sql, url, table="lines"), "not_found", applied=None)


async def test_hidden_schema_changes_are_rolled_back(pg):
    admin(pg, "CREATE PROCEDURE tidy() AS 'DROP TABLE lines' LANGUAGE sql")
    for sql in ["SELECT * INTO copied FROM orders", "CALL tidy()", "DELETE FROM pg_class WHERE relname = 'lines'"]:
        await fails(write(pg, sql), "forbidden", saying="allow_schema_changes")
    assert await rows(pg, "SELECT count(*), to_regclass('copied') FROM lines") == [[0, None]]


async def test_writes_are_whole(url):
    data = {"base64": "AP8Q"}
    assert (await write(url, "INSERT INTO orders VALUES (4, ?, ?, ?)", ["周", 1.5, data]))["rows_affected"] == 1
    assert await rows(url, "SELECT customer, data FROM orders WHERE id = 4") == [["周", data]]
    await fails(write(url, "INSERT INTO lines VALUES (1), (99)"), "conflict")
    assert await rows(url, "SELECT * FROM lines") == []
    done = await call(execute_sql, url, "DELETE FROM orders RETURNING id", settings={"writable": True}, limit=1)
    assert (done["rows_affected"], len(done["rows"]), done["truncated"]) == (4, 1, True)
    assert await rows(url, "SELECT * FROM orders") == []


async def test_postgres_values_are_exact(pg):
    expected = {
        "12345678901234567890.10": "12345678901234567890.10",
        "timestamp '2024-05-01'": "2024-05-01T00:00:00",
        "timestamptz '2024-05-01 00:00Z'": "2024-05-01T08:00:00+08:00",
        "date '2024-05-01'": "2024-05-01",
        "date 'infinity'": "infinity",
        "interval '1 month'": "P1M",
        "ARRAY[1.10, NULL]": ["1.10", None],
        "'{NaN,-Infinity,0.1}'::float8[]": ["NaN", "-Infinity", 0.1],
        "'[0.5, 0.12345678901234567890123]'::jsonb": [0.5, "0.12345678901234567890123"],
        "int4range(1, 3)": "[1,3)",
        "$1 + 0.2": "0.3",
        "2 = ANY($2)": True,
        "'{\"a\": 1}'::jsonb ? 'a'": True,
    }
    url = pg + "?options=-cTimeZone%3DAsia/Shanghai%20-cDateStyle%3DGerman"
    assert await rows(url, "SELECT " + ", ".join(expected), [0.1, [1, 2]]) == [list(expected.values())]


async def test_describe(url):
    first = await call(describe_sql, url, limit=1)
    assert first["next_offset"] == 1
    assert first["items"][0]["foreign_keys"] == ["FOREIGN KEY (order_id) REFERENCES orders(id)"]
    [orders] = (await call(describe_sql, url, table="Orders"))["items"]
    key, customer, total, _ = orders["columns"]
    assert (key["primary_key"], customer["nullable"], total["type"], total["default"]) == (True, False, "numeric", "0")


async def test_a_function_named_like_a_keyword_leaves_describe_working(postgres_url):
    admin(postgres_url, "CREATE FUNCTION comment() RETURNS int AS 'SELECT 1' LANGUAGE sql")
    assert await call(describe_sql, postgres_url) == {"dialect": "postgresql", "items": [], "next_offset": None}


async def test_a_dry_run_changes_nothing(lite):
    async with Harness(execute_sql, settings={"url": lite, "writable": True}) as harness:
        draft = await harness.preview({"sql": "DELETE FROM orders WHERE id = :id", "parameters": {"id": 1}})
        await fails(harness.preview({"sql": "DROP TABLE orders"}), "forbidden")
    assert (draft["sql"].split()[-1], draft["parameters"], draft["changes_schema"]) == ("?1", [1], False)
    assert await rows(lite, "SELECT count(*) FROM orders") == [[3]]


async def test_timeouts(url):
    slow = ENDLESS + "INSERT INTO lines SELECT count(*) FROM n"
    await fails(write(url, slow, statement_timeout=0.1), "timeout")
    async with Harness(execute_sql, settings={"url": url, "writable": True}, timeout=0.2) as harness:
        await fails(harness.call({"sql": slow}), "timeout")
    assert (await write(url, "DELETE FROM lines"))["rows_affected"] == 0


async def test_callers_that_leave_free_the_pool(url):
    postgres = url.startswith("postgres")
    sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    slow = "SELECT pg_sleep(100)" if postgres else ENDLESS + "SELECT count(*) FROM n"
    async with Harness(query_sql, settings={"url": url, "statement_timeout": 100}, timeout=100) as harness:
        calls = [asyncio.create_task(harness.call({"sql": slow})) for _ in range(10)]
        async with asyncio.timeout(20):
            await asyncio.sleep(0.05)
            while postgres and admin(url, sleeping) != [(5,)]:
                await asyncio.sleep(0.05)
            for task in calls:
                task.cancel()
            await asyncio.wait(calls)
            assert all(task.cancelled() for task in calls)
            assert (await harness.call({"sql": "SELECT 1"})).rows == [[1]]
    assert not postgres or admin(url, sleeping) == [(0,)]


async def test_the_pool_reuses_connections_and_outlives_a_restart(own_postgres):
    ask = {"sql": "SELECT pg_backend_pid()"}
    async with Harness(query_sql, settings={"url": own_postgres.url()}) as harness:
        first = await harness.call(ask)
        assert await harness.call(ask) == first
        own_postgres.restart()
        assert await harness.call(ask) != first
        own_postgres.stop()
        await fails(harness.call(ask), "unavailable")


async def test_a_lost_commit_is_unknown(pg, postgres_server):
    async def relay(reader, writer):
        upstream, back = await asyncio.open_connection("127.0.0.1", postgres_server.port)

        async def pipe(source, sink):
            with closing(sink):
                while (data := await source.read(65536)) and not (source is upstream and b"COMMIT" in data):
                    sink.write(data)

        await asyncio.gather(pipe(reader, back), pipe(upstream, writer))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        url = pg.replace(f":{postgres_server.port}/", f":{server.sockets[0].getsockname()[1]}/")
        await fails(write(url, "INSERT INTO lines VALUES (1)"), "unavailable", applied=None)
    assert await rows(pg, "SELECT * FROM lines") == [[1]]


async def test_bad_urls_keep_the_password_secret(pg):
    for url, kind in [
        (pg.replace("test-password", "hunter2"), "upstream_auth"),
        (pg.replace("test-password", "hunter2%zz"), "misconfigured"),
        (pg.replace("test-password", "a@hunter2"), "misconfigured"),
        (pg + "_missing", "misconfigured"),
        (pg.replace("postgresql", "mysql"), "misconfigured"),
    ]:
        assert "hunter2" not in (await fails(rows(url, "SELECT 1"), kind)).message


async def test_a_broken_view_does_not_hide_the_schema(lite):
    with closing(sqlite3.connect(lite.removeprefix("sqlite:///"))) as connection:
        connection.executescript("CREATE VIEW old AS SELECT * FROM lines; DROP TABLE lines")
    old, orders = (await call(describe_sql, lite))["items"]
    assert (old["columns"], old["comment"]) == ([], "Cannot be read: no such table: main.lines")
    assert (len(orders["columns"]), orders["comment"]) == (4, None)


async def test_a_column_may_share_its_name_with_a_function(pg):
    admin(pg, "CREATE OR REPLACE FUNCTION total(int) RETURNS int LANGUAGE sql AS 'SELECT 1'")
    assert await rows(pg, "SELECT total FROM orders WHERE id = 1") == [["0"]]
    for use in ["total(1)", '"total" (1)', "total/**/(1)", "(1).total", "(1). --\n total"]:
        await fails(rows(pg, f"SELECT {use}"), "forbidden", saying="VOLATILE")
    admin(pg, "DROP FUNCTION total")


async def test_writes_inside_a_query_are_counted(pg):
    assert (await write(pg, "WITH kept AS (SELECT * FROM orders) SELECT * FROM kept"))["rows_affected"] == 0
    done = await write(pg, "WITH gone AS (DELETE FROM orders RETURNING id) SELECT count(*) FROM gone")
    assert (done["rows"], done["rows_affected"]) == ([[3]], 3)
