"""The steward's report and the recipient's data sheet, from real runs and in a real browser."""

import base64
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from commands import in_process, run_policy
from selenium import webdriver

from hideflow.attacks.audit import attack
from hideflow.attacks.evidence import written
from hideflow.attacks.results import Audit
from hideflow.census import census
from hideflow.cli import main
from hideflow.curve import Curve, Point, Series
from hideflow.errors import InputError
from hideflow.gate import decide
from hideflow.guarantee import Check, Claim
from hideflow.policy.budget import Budget
from hideflow.policy.file import load_policy
from hideflow.policy.protection import Protection
from hideflow.report.headline import opening
from hideflow.report.manifest import manifest
from hideflow.report.markup import percent
from hideflow.report.page import Extras, audit_page, run_page
from hideflow.report.plot import write_plot
from hideflow.report.record import Record
from hideflow.report.summary import summarize_audit
from hideflow.table.job import Job
from hideflow.trail.entry import Entry

JOB = '"><img src=//example.invalid onerror=alert(1)>{{7*7}}</header>'
SCHOOL = "</title><script>alert(2)</script>" + "W" * 90
SECRET = "<b>income</b> & 收入"
VALUE = "</bdi><svg onload=alert(3)>\u202e" + "W" * 200
SHARED, RARE = "zq7shared", "zq7rare"
POLICY = f"""
name = "c"
source = "c.csv"
id = "record"
private = {json.dumps([SECRET])}
public = {json.dumps(["age", JOB, SCHOOL])}
keep = ["region"]
approval = true
budget.leakage = 0.12
columns.age.bins = [30, 45]
columns.age.special = [999]
utility.target = {json.dumps(SCHOOL)}
recipients.lab = {{ purpose = "<i>Wages</i>", expires = 2999-01-01, columns = ["age"] }}
"""
OVERFLOWING = """
const page = document.querySelector('main').getBoundingClientRect();
return [...document.querySelectorAll('main *')].filter(element => {
    const box = element.getBoundingClientRect();
    const spills = element.matches('td, th, p') && element.scrollWidth > element.clientWidth + 1;
    return spills || (box.width && (box.right > page.right + 1 || box.left < page.left - 1));
}).map(element => element.outerHTML.slice(0, 80));
"""


def people():
    frame = census(1500)[["record", "age", "occupation", "education", "region", "income"]]
    frame.loc[:19, "occupation"], frame.loc[20:38, "occupation"] = SHARED, RARE
    frame["occupation"] = frame.occupation.replace("craft", VALUE)
    return frame.rename(columns={"occupation": JOB, "education": SCHOOL, "income": SECRET})


@pytest.fixture(scope="module")
def runs(worker, tmp_path_factory):
    """A blocked run and a draft, and the folder that holds them."""
    folder = tmp_path_factory.mktemp("runs")
    people().to_csv(folder / "c.csv", index=False)
    results = {"folder": folder}
    for policy in (POLICY + "columns.age.checks.min = 20", POLICY):
        (folder / "policy.toml").write_text(policy)
        result = run_policy(worker, folder)
        results[result["status"]] = Path(result["report"])
    return results


@pytest.fixture
def hideflow(runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(runs["folder"], tmp_path / "project"))
    monkeypatch.delenv("HIDEFLOW_WORKSPACE", raising=False)

    return in_process(capsys)


@pytest.fixture
def pages(runs, hideflow):
    release = hideflow("approve", "c-draft2", "--reason", r"<u>Agreed</u> \1", "--by", "the board")
    return runs | {
        "approved": Path(release["report"]),
        "sheet": Path(release["manifest"]).with_name("datasheet.html"),
        "delivered": Path(hideflow("export", "c-0001", "--recipient", "lab")["sheet"]),
    }


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "hide-scrollbars"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


def visit(browser, page):
    """The page's text, once it is known to load nothing, run nothing and fit every width."""
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(page.as_uri())
    events = [json.loads(line["message"])["message"] for line in browser.get_log("performance")]
    sent = [e["params"]["request"] for e in events if e["method"] == "Network.requestWillBeSent"]
    assert {request["url"] for request in sent} - {"data:,"} == {page.as_uri()}
    assert browser.get_log("browser") == []
    foreign = "script, img, a, i, u, iframe, [onload], [onerror], [src]"
    assert browser.find_elements("css selector", foreign) == []
    for media, width in (("screen", 340), ("print", 680), ("screen", 740), ("screen", 1280)):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        assert browser.execute_script(OVERFLOWING) == [], (page, media, width)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    return browser.execute_script("return document.body.innerText")


def opening_of(html):
    return re.search(r'class="opening">(.*)</p>', html)[1]


def record_of(page):
    return Record.model_validate_json(page.with_suffix(".json").read_bytes())


def test_every_page_is_self_contained_fits_and_keeps_text_as_text(browser, pages):
    told = {
        "blocked": ["Blocked.", "must be at least 20", "Rows at fault", JOB],
        "draft": ["Draft.", JOB, SCHOOL, SECRET, VALUE[:50], "This release"],
        "approved": ["Approved and published.", r"the board approved c-draft2: <u>Agreed</u> \1"],
        "sheet": [JOB, SCHOOL, "under 30; 30 to under 45; 45 or more; the marker 999", "a code"],
        "delivered": ["<i>Wages</i>"],
    }
    for name, phrases in told.items():
        text = visit(browser, pages[name])
        assert [phrase for phrase in phrases if phrase not in text] == [], name


def test_the_report_has_every_section_and_prints(browser, runs):
    visit(browser, runs["draft"])
    sections = {part.get_attribute("id") for part in browser.find_elements("tag name", "section")}
    assert sections >= {"trade-off", "attacks", "exposed", "utility", "validation", "lineage"}
    assert sections >= {"limits", "sign-off"}
    assert browser.find_elements("css selector", "#trade-off .mark")
    rows = browser.find_elements("css selector", "#attacks tbody tr")
    assert len(rows) == len(record_of(runs["draft"]).result.audit.findings)
    printed = base64.b64decode(browser.print_page())
    assert 3 <= len(re.findall(rb"/Type /Page\b", printed)) <= 10


def test_the_opening_gives_the_strongest_strangers_figures(runs):
    audit = record_of(runs["draft"]).result.audit
    strangers = [finding for finding in audit.findings if not finding.known]
    before = max(finding.unprotected.accuracy.value for finding in strangers)
    after = max(finding.released.accuracy.value for finding in strangers)
    guessing = people()[SECRET].value_counts(normalize=True).max()
    sentence = opening_of(runs["draft"].read_text())
    expected = [f"{share:.1%}" for share in (before, after, guessing, audit.cost.cells_changed)]
    assert re.findall(r"[\d.]+%", sentence) == expected


def test_only_the_stewards_page_names_values_and_only_common_ones(pages):
    def holders(value):
        files = [file for file in Path(".hideflow").rglob("*") if file.is_file()]
        data = (".csv", ".parquet", ".snapshot", ".ledger")
        return {f.name for f in files if f.suffix not in data and value.encode() in f.read_bytes()}

    assert (holders(SHARED), holders(RARE)) == ({"report.html"}, set())
    assert record_of(pages["approved"]).result.audit.exposed == []


def test_approval_changes_the_heading_and_nothing_that_the_approver_read(pages):
    draft, approved = (pages[name].read_text() for name in ("draft", "approved"))
    assert draft.partition("</header>")[2] == approved.partition("</header>")[2]
    assert "<title>c-0001: published</title>" in approved and "Draft." not in approved


def test_a_recipients_sheet_has_only_their_columns_and_is_vouched_for(pages, hideflow):
    whole, theirs = pages["sheet"].read_text(), pages["delivered"].read_text()
    assert "income" not in whole and "record" not in whole.replace("records", "")
    assert "region" in whole and "region" not in theirs and "alert" not in theirs
    hideflow("verify", pages["delivered"].parent)
    pages["delivered"].write_text(theirs.replace("changed", "kept"))
    assert "datasheet.html" in hideflow("verify", pages["delivered"].parent, code=3)["problems"][0]
    pages["sheet"].write_text(theirs)
    assert "datasheet.html" in hideflow("verify", code=3)["problems"][0]


def test_a_value_leaves_the_pages_with_the_last_person_who_had_it(pages, hideflow):
    *others, last = people().record[:20]
    for person in others:
        hideflow("erase", person)
    assert SHARED in pages["approved"].read_text()
    hideflow("erase", last)
    reports = [file.read_text() for file in Path(".hideflow").rglob("report.html")]
    assert len(reports) == 3 and not any(SHARED in report for report in reports)
    assert "(erased)" in pages["approved"].read_text() and "office" in pages["approved"].read_text()
    hideflow("verify")


def test_a_chart_that_cannot_be_drawn_does_not_lose_the_report(runs):
    record, policy = record_of(runs["draft"]), load_policy(runs["folder"] / "policy.toml")
    points = [Point(distortion=0, exposure=5e-324)]  # too small for any axis
    series = [Series(name="tiny", basis="computed", points=points)]
    extras = Extras(curve=Curve(exposure="Leakage", figure="other", series=series))
    page = run_page("draft", "c-draft2", record, policy, Entry(kind="draft"), extras)
    assert "The charts are left out" in page and 'id="attacks"' in page


@pytest.mark.parametrize("private", [[], ["income"]])
def test_another_tools_release_gets_a_page_with_or_without_secrets(browser, tmp_path, private):
    frame = census(400)[["age", "sex", *private]]
    settings = {"private": private, "public": ["age", "sex"], "budget": {"distortion": 1.0}}
    job = Job.first(
        pa.table(frame), Protection(**settings, columns={"age": {"bins": 3}}), bytes(32)
    )
    shown = pa.table(frame.assign(age=np.where(frame.age < 40, "[17, 40)", "40+"), sex="*"))
    audit = attack(written.read(job, shown))
    page = tmp_path / "audit.html"
    page.write_text(audit_page("theirs.csv", audit, None, ["Matched by order."], job, shown))
    text = visit(browser, page)
    assert opening(audit, None) in text and "Matched by order." in text and "Lineage" not in text
    assert ("An attacker could tell 'income'" in text) == bool(private)
    assert any(line.startswith("Cost: 100.0%") for line in summarize_audit(audit, None))


def test_a_failed_audit_opens_with_its_fault_and_not_with_the_mechanisms_claim(runs):
    record, policy = record_of(runs["draft"]), load_policy(runs["folder"] / "policy.toml")
    result = record.result
    result.guarantee.claims = [Claim(name="k", value=1, basis="proved", text="All is hidden.")]

    def sentence(verdict):
        check = Check(name="rules", verdict=verdict, reason="The file was mined.")
        result.audit = Audit(cost=result.audit.cost, checks=[check])
        result.decisions = [decide(result.audit, Budget())]
        return opening_of(run_page("draft", "c", record, policy, Entry(kind="draft"), Extras()))

    assert sentence("pass").startswith("All is hidden (proved). In this release, ")
    assert sentence("fail").startswith("The file was mined. In this release, ")


def test_a_guarantee_for_each_record_lets_nothing_measured_leave(runs):
    record, policy = record_of(runs["draft"]), load_policy(runs["folder"] / "policy.toml")
    record.result.guarantee.basis = "proved"

    def told(regime):
        record.result.regime.name = regime
        text = json.dumps(manifest("0" * 64, policy, record))
        return {key for key in ("changed", "measured", "proved", "bins") if f'"{key}"' in text}

    assert told("joint") == {"changed", "measured", "proved", "bins"}
    assert told("none") == {"proved", "bins"}


def test_a_computed_leakage_that_an_attacker_beat_is_flagged(runs):
    record, policy = record_of(runs["draft"]), load_policy(runs["folder"] / "policy.toml")
    for share in (1, 0):
        record.result.guarantee.secrets[0].share_with_margin = share
        page = run_page("draft", "c", record, policy, Entry(kind="draft"), Extras())
        for text in (page, " ".join(record.summary()), " ".join(record.brief())):
            assert ("rely on the measured figures" in text) == (share == 0)


def test_a_summary_disowns_the_claims_of_a_failed_audit(runs):
    record = record_of(runs["draft"])
    for verdict, times in (("pass", 0), ("fail", 2)):
        decisions = record.result.decisions
        decisions[-1] = decisions[-1].model_copy(update={"verdict": verdict})
        assert " ".join(record.summary()).count("The audit did not pass") == times


def test_the_terminal_gets_each_basis_and_the_limits_in_half_the_words(runs, hideflow, capsys):
    record = record_of(runs["draft"])
    result, brief = record.result, "\n".join(record.brief())
    learned = max(f.released.share.value for f in result.audit.strangers(SECRET))
    assert f"{percent(learned)} of the secret learned" in brief and "(measured)" in brief
    assert f"Expected leakage: {percent(result.guarantee.leakage)}" in brief
    assert "(computed)" in brief and result.guarantee.limits in brief
    assert not re.search(r"\b(bits|AUC|Fano)\b", brief)
    assert len(brief) < len("\n".join(record.summary())) / 2

    assert main(["approve", "c-draft2", "--reason", "Agreed"]) == 0
    assert " ".join(brief.split()) in " ".join(capsys.readouterr().out.split())

    result.decisions[-1] = result.decisions[-1].model_copy(update={"verdict": "fail"})
    failed = "\n".join(record.brief())
    assert "The audit failed" in failed and "(computed)" not in failed


def test_a_plot_is_an_svg_with_each_point_in_its_place(tmp_path):
    points = [Point(distortion=d, exposure=e, label="<b>") for d, e in ((0, 0.4), (0.1, np.nan))]
    series = [Series(name="a & <b>", basis="computed", points=points)]
    curve = Curve(exposure="leakage", figure="leakage", series=series)
    write_plot(curve, tmp_path / "curve.svg", Point(distortion=0.2, exposure=0.1, label="Budget"))
    root = ElementTree.parse(tmp_path / "curve.svg").getroot()
    assert [(c.get("cx"), c.get("cy")) for c in root.findall(".//{*}circle")] == [("0.00%",) * 2]
    mark = root.find(".//*[@class='mark']")
    assert (mark.get("x"), mark.get("y")) == ("100.00%", "75.00%")
    assert "a & <b> (computed)" in root.itertext()
    for name in ("curve.png", "absent/curve.svg"):
        with pytest.raises(InputError):
            write_plot(curve, tmp_path / name)


def test_rounding_never_turns_some_into_none_or_most_into_all():
    shares = [0, 1e-5, -1e-5, 0.0006, 0.99999, 1, np.nan]
    expected = ["0.0%", "<0.1%", "0.0%", "0.1%", ">99.9%", "100.0%", "unknown"]
    assert [percent(share) for share in shares] == expected
