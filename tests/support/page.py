"""The web page in a browser tab, as a user handles it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from playwright.async_api import Page, expect

from tests.support.service import Service

PHONE = {"width": 390, "height": 740}


@dataclass
class Tab:
    page: Page
    service: Service
    complaints: list[str] = field(default_factory=list)
    """Script errors and console errors. A breach of the policy, such as a request to another origin, is one."""

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def answer(self, position):
        return self.page.locator(".answer").nth(position)

    @property
    def status(self):
        return self.page.locator(".status")

    @property
    def box(self):
        return self.page.locator("#question")

    @property
    def heading(self):
        return self.page.get_by_role("heading", level=1)

    @property
    def alert(self):
        return self.page.get_by_role("alert")

    async def attach(self, files):
        """`files` maps a name to text, to bytes, or to a plan."""
        contents = {name: json.dumps(each) if isinstance(each, dict) else each for name, each in files.items()}
        payloads = [
            {"name": name, "mimeType": "text/plain", "buffer": each.encode() if isinstance(each, str) else each}
            for name, each in contents.items()
        ]
        await self.page.set_input_files("#file-picker", payloads)
        await expect(self.page.locator("#files")).to_contain_text(list(files)[-1])

    async def ask(self, question, files=None):
        await self.box.fill(question)
        if files:
            await self.attach(files)
        await self.page.locator("#ask").click()

    async def open_details(self, turn=0):
        details = self.page.locator(".turn").nth(turn).locator(".details")
        await details.locator("> summary").click()
        return details

    async def edit(self, program):
        """Type into the open editor, and run it."""
        await self.page.locator("textarea.program").fill(program)
        await self.page.keyboard.press("Control+Enter")

    async def open_evidence(self, position):
        await self.answer(position).locator(".evidence > summary").click()
        return self.answer(position).locator(".grounds")

    async def download(self, name, within=None):
        """The saved file's name and bytes."""
        async with self.page.expect_download() as started:
            await self.button(name, within).first.click()
        download = await started.value
        return download.suggested_filename, Path(await download.path()).read_bytes()

    async def copy(self, what):
        await self.page.evaluate("navigator.clipboard.writeText('')")
        await self.button(f"Copy {what}").click()
        while not (text := await self.page.evaluate("navigator.clipboard.readText()")):
            pass
        return text

    async def fits_a_phone(self):
        await self.page.set_viewport_size(PHONE)
        return await self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
