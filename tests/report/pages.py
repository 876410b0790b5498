"""What the tests in a browser share."""

MARKUP = (
    "<!--<script></script><img src=x onerror=\"document.title='ran'\">"
    "<script>document.title='ran'</script>\"'><b>bold</b> &amp; {{ 7 * 7 }}"
)
CUT_OFF = """[...document.querySelectorAll("html, body *:not(svg *, select, option, input, b)")]
    .filter(e => getComputedStyle(e).overflowX !== "visible" || e.tagName === "HTML")
    .filter(e => e.scrollWidth > e.clientWidth + 1
        || (e.tagName !== "HTML" && e.scrollHeight > e.clientHeight + 1))
    .map(e => e.outerHTML.slice(0, 200))"""
"""The elements that hide a part of what they hold."""
