"""What the tests of pages ask of a browser."""

SOUNDING = "[...document.querySelectorAll('audio')].filter(audio => !audio.paused)"


def heard_past(page, seconds):
    """Waits until the one lane that sounds is past a time, and gives its label."""
    page.wait_for_function(f"() => {SOUNDING}.length == 1 && {SOUNDING}[0].currentTime > {seconds}", timeout=10_000)
    return page.evaluate(f"{SOUNDING}[0].parentElement.querySelector('b').textContent")
