import pytest
from agent_skill_sheets import SheetRequest, Workbook, read_sheet, write_sheet
from agent_skills_core import ErrorKind, File, SkillError
from agent_skills_core.testing import Harness


@pytest.fixture
async def read():
    async with Harness(read_sheet) as harness:

        async def call(data, **options):
            file = File("upload", data.encode() if isinstance(data, str) else data)
            return await harness.call(SheetRequest(file=file, **options))

        yield call


@pytest.fixture
async def write():
    async with Harness(write_sheet) as harness:

        async def call(**arguments):
            return (await harness.call(Workbook(**arguments))).file.read_bytes()

        yield call


@pytest.fixture
def refusal():
    async def message(call):
        with pytest.raises(SkillError) as caught:
            await call
        assert caught.value.kind is ErrorKind.INVALID_INPUT
        return str(caught.value)

    return message
