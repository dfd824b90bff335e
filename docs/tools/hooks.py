"""What MkDocs needs to make a site of pages that are written to be read in the repository.

The README becomes the home page, and any other file outside docs/ that a page links to gets a page.
The tutorial's page shows its stored outputs, the commands' page is filled from their help, and
LaTeX is typeset as MathML.
"""

import html
import os
import re
from pathlib import Path

import typer
from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel
from nbconvert import MarkdownExporter

from bestarm_gym.cli.app import app

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
README = ROOT / "README.md"
TUTORIAL = DOCS / "guide" / "tutorial.ipynb"
LOCAL_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)
CODE_OR_INDEX = re.compile(
    r"<code.*?</code> | <[^>]*>"
    r"| _(?P<low>[A-Za-zℓ∗0-9]{1,2})(?![a-z])"
    r"| \^(?P<high>−?[^\W_]+(?:\.\d+)? | −\([^()]*\) | \|\w\|)"
    r"| \^\((?P<group>(?:[^()]|\([^()]*\))*)\)",
    re.S | re.X,
)


def on_files(files, config):
    """Add the pages that are not Markdown files in docs/."""
    for file in [*tutorial_files(config), *repository_pages(config)]:
        files.append(file)
    return files


def tutorial_files(config):
    """Yield the tutorial as a page, and its pictures."""
    markdown, resources = MarkdownExporter().from_filename(TUTORIAL)
    download = f"\n\n[Download this page as a notebook.]({TUTORIAL.name})\n"
    yield File.generated(config, place_of(TUTORIAL), content=markdown + download)
    for name, picture in resources["outputs"].items():
        yield File.generated(config, f"guide/{name}", content=picture)


def repository_pages(config):
    """Yield a page for the README, and for each file outside docs/ that the pages lead to."""
    waiting = [README, *DOCS.rglob("*.md")]
    seen = set(waiting)
    while waiting:
        source = waiting.pop()
        if not source.is_relative_to(DOCS):
            page = File.generated(config, place_of(source), content=markdown_of(source))
            page.inclusion = InclusionLevel.NOT_IN_NAV
            yield page
        if source.suffix == ".md":
            for link in LOCAL_LINK.findall(source.read_text("utf-8")):
                target = (source.parent / link).resolve()
                if target.is_file() and not target.is_relative_to(DOCS) and target not in seen:
                    seen.add(target)
                    waiting.append(target)


def on_page_markdown(markdown, page, **_):
    """Point a page's links at the site's own pages, and fill in the commands."""
    if page.file.src_uri.startswith("guide/"):
        page.meta["search"] = {"boost": 5}  # so that a search finds the guide first
    if page.file.generated_by:
        return markdown
    # The tests skip a block that is marked "notest". GitHub ignores the word, but MkDocs would not.
    markdown = re.sub(r"^(```\w+) notest$", r"\1", markdown, flags=re.M)
    markdown = re.sub(r"^> In the repository this page .*$", "", markdown, flags=re.M)
    markdown = with_site_links(markdown, DOCS / page.file.src_uri)
    if "<!-- commands -->" in markdown:
        sections = help_sections(typer.main.get_command(app), "bestarm")
        markdown = markdown.replace("<!-- commands -->", "\n".join(sections))
    return markdown


def on_page_content(content, page, **_):
    """Typeset the formulas now, so that a reader's browser needs no script for them."""
    content = FORMULA.sub(as_mathml, content)
    if ":::" not in page.markdown:  # Docstrings have underscores in their names.
        content = CODE_OR_INDEX.sub(as_index, content)
    return content


def as_mathml(match):
    tag, latex = match.groups()
    mathml = convert(html.unescape(latex), display="block" if tag == "div" else "inline")
    # Browsers would run "ln n" together.
    mathml = re.sub("<mi>(ln|exp)</mi>", r'<mo lspace="0.15em" rspace="0.15em">\1</mo>', mathml)
    return f'<{tag} class="formula">{mathml}</{tag}>'


def as_index(match):
    """Lower the a of N_a and raise the ℓ of 2^ℓ, which running text writes in plain characters."""
    if match["low"]:
        return f"<sub>{match['low']}</sub>"
    if match["high"] or match["group"]:
        return f"<sup>{match['high'] or match['group']}</sup>"
    return match[0]


def place_of(file):
    """Return the path that a file of the repository has among the site's pages."""
    if file == TUTORIAL:
        return "guide/tutorial.md"
    if file.is_relative_to(DOCS):
        return file.relative_to(DOCS).as_posix()
    if file == README:
        return "index.md"
    return f"repository/{file.relative_to(ROOT).as_posix().removesuffix('.md')}.md"


def markdown_of(file):
    """Return the page of a file outside docs/. Source code is listed, and left out of searches."""
    text = file.read_text("utf-8")
    if file.suffix == ".md":
        return with_site_links(text, file)
    title = file.relative_to(ROOT).as_posix()
    listing = f"````{file.suffix.removeprefix('.')}\n{text}````"
    return f"---\nsearch:\n  exclude: true\n---\n# `{title}`\n\n{listing}\n"


def with_site_links(markdown, source):
    folder = Path(place_of(source)).parent

    def on_site(match):
        target = (source.parent / match[0]).resolve()
        return Path(os.path.relpath(place_of(target), folder)).as_posix()

    return LOCAL_LINK.sub(on_site, markdown)


def help_sections(group, prefix):
    """Yield a section for each command, with what its `--help` prints."""
    for name, command in group.commands.items():
        title = f"{prefix} {name}"
        if hasattr(command, "commands"):
            yield from help_sections(command, title)
        else:
            context = typer.Context(command, info_name=title, terminal_width=88)
            yield f"## `{title}`\n\n```text\n{command.get_help(context)}\n```\n"
