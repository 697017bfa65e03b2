"""The overview, with no model: queries that each give sentences about the data, and one that puts them together."""

import re
from pathlib import PurePath

from analyst.agent.context import Context
from analyst.agent.contract.paths import mentions
from analyst.agent.contract.prose import vocabulary
from analyst.agent.contract.terms import Contract
from analyst.agent.file_rules import file_format
from analyst.agent.plan import Output, Plan, Step, is_plain_path
from analyst.agent.planners import Proposal
from analyst.agent.reports.findings import Findings, make_step, quoted
from analyst.agent.state import State
from analyst.tools.catalog import Catalog, Table
from analyst.tools.charts.labels import humanise, mid_sentence
from analyst.tools.reports import FORMATS

_ASKS = re.compile(
    r"\b(?:describe|overview|summar(?:y|i[sz]e)|interesting|insights?|stands? out|explore|profile|analy[sz]e|report"
    r"|tell me about|what(?: is|'s| s) (?:in|this)|contains?)\b"
)
_A_REPORT = re.compile(r"\ban? (?:[\w-]+ ){0,3}report\b", re.I)
_ENDINGS = {"excel": "xlsx", "workbook": "xlsx", "notebook": "ipynb"}
_GENERAL = vocabulary(
    "describe overview summary summarise summarize interesting insight insights stand stands out explore profile "
    "analyse analyze report tell me about what is s in this contain contains a an the these those my our it its here "
    "there of on for and to as with into from please can could would you i we give show write make create produce save "
    "export need want does do are anything something some any most main key short brief quick one page data dataset "
    "set file files table tables spreadsheet sheet csv attached uploaded chart charts manager boss team pdf html "
    "excel xlsx workbook jupyter notebook"
)


async def plan(state: State, context: Context) -> Proposal:
    tables = tables_asked_about(state.question, state.catalog)
    formats = {slot.file.format if slot.file else "" for slot in state.contract.slots}
    if not tables or state.job.json_schema or (state.contract.shape == "files" and formats - {*FORMATS, "md", "txt"}):
        return Proposal()
    return Proposal(overview(tables, state.contract, _files_asked_for(state.question, state.catalog)))


def _files_asked_for(question: str, catalog: Catalog) -> list[str]:
    """For a request that the contract reads no files from: "What is in here? Give me a PDF"."""
    inputs = {table.source.lower() for table in catalog.tables}
    named = [each.path for each in mentions(question) if each.path.lower() not in inputs]
    if named := [path for path in named if file_format(path) in FORMATS and is_plain_path(path)]:
        return named[:1]
    said = re.findall(
        r"\b(?:an?|as|to|into) (?:[\w-]+ ){0,2}?(pdf|html|excel|xlsx|workbook|notebook)\b", question.lower()
    )
    endings = [_ENDINGS.get(word, word) for word in said] or ["html"] * bool(_A_REPORT.search(question))
    return [f"report.{ending}" for ending in endings[:1]]


def tables_asked_about(question: str, catalog: Catalog) -> list[Table]:
    """The largest first, with dates counting for much. None unless an overview is all that is asked for."""
    text = question.lower()
    if len(text) > 400:
        return []
    members = {name for table in catalog.tables for name in table.members}
    named = [table for table in catalog.tables if re.search(rf"\b{re.escape(table.name)}\b", text)]
    asks = _ASKS.search(text)
    for mention in reversed(list(mentions(text))):
        text = text[: mention.start] + text[mention.end :]
    if not asks or set(re.findall(r"\w+", text)) - _GENERAL - {table.name for table in named}:
        return []
    tables = named or [table for table in catalog.tables if table.name not in members]
    dated = {table.name for table in tables if any(column.kind == "date" for column in table.columns)}
    return sorted(tables, key=lambda table: -table.rows * len(table.columns) * (10 if table.name in dated else 1))


def overview(tables: list[Table], contract: Contract, files: list[str]) -> Plan:
    """Of the first table. The others are only listed."""
    data = Findings(tables[0])
    sections: dict[str, list[Step | None]] = {
        "": [data.size(tables[1:])],
        "The main figures": [data.amounts(), *data.by_time(), *data.by_group()],
        "What stands out": [*data.contrasts(), data.correlation(), data.extremes()],
        "Gaps and cautions": [data.gaps(), data.repeats(), data.cautions()],
    }
    steps = [step for found in sections.values() for step in found if step]
    stem = PurePath(tables[0].source).stem  # It has the capitals that a table's name has lost.
    name = stem if re.sub(r"\W", "_", stem.lower()) == tables[0].name else tables[0].name
    parts = [quoted(f"# Overview of {mid_sentence(humanise(name))}")]
    for heading, found in sections.items():
        if union := " UNION ALL ".join(f"FROM {step.id}" for step in found if step and not step.chart):
            lead = f"'## {heading}' || chr(10) || string_agg(chr(10) || '- ' || " if heading else "string_agg("
            parts.append(f"(SELECT {lead}finding, '') FROM ({union}))")
    text = "SELECT concat_ws(chr(10) || chr(10),\n  " + ",\n  ".join(parts) + ")"
    steps.append(make_step("text", "The findings, under their headings", text, needs=[step.id for step in steps]))
    names = [slot.name for slot in contract.slots if slot.file] or files
    outputs = [Output(name=name, type="file", step=steps[-1].id) for name in names] or [
        Output(name="overview", type="string", step=steps[-1].id),
        *(Output(name=step.id.lstrip("_"), type="data_uri", step=step.id) for step in steps if step.chart),
    ]
    return Plan(shape="files" if names else "object", steps=steps, outputs=outputs, assumptions=data.assumptions)
