"""Someone who reads a report in a browser, on a screen of one size."""

_IN_VIEW = """
const [target] = arguments, box = target.getBoundingClientRect(), middle = (box.top + box.bottom) / 2;
const shows = x => target.contains(document.elementFromPoint(x, middle));
return box.width > 0 && box.top >= 0 && box.bottom <= innerHeight && shows(box.left + 2) && shows(box.right - 2)
"""
_ROWS = """
return [...document.querySelectorAll(arguments[0] + " tbody tr")].filter(row => row.checkVisibility())
    .map(row => [...row.cells].filter(cell => !cell.hidden).map(cell => cell.firstChild?.textContent ?? ""))
"""


def exhibit(name):
    """The selector of the table, figure or list of cases whose anchor ends in this way."""
    return f'[id$="-{name}"]'


class Reader:
    """Each action waits until the page has done its work."""

    def __init__(self, browser, size):
        self.browser, self.size = browser, size
        self.find, self.texts, self.run = browser.find, browser.texts, browser.run

    def open(self, report):
        self.browser.open(report, self.size)
        self._wait()

    def choose(self, **choices):
        for menu, name in choices.items():
            self.browser.choose(f"#{menu}", name)
        self._wait()

    def click(self, selector):
        self.scroll_to(selector).click()
        self._wait()

    def search(self, word):
        field = self.find("#word")
        field.clear()
        field.send_keys(word)
        self._wait()

    def point_at(self, x, y):
        """Moves the pointer to a place in the window, and gives the words that then appear."""
        from selenium.webdriver.common.actions.action_builder import ActionBuilder

        actions = ActionBuilder(self.browser.driver, duration=0)
        actions.pointer_action.move_to_location(round(x), round(y))
        actions.perform()
        self._wait()
        return "".join(self.texts("#tip"))

    def scroll_to(self, selector):
        target = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center', inline: 'end'})", target)
        self._wait()
        return target

    def sees(self, selector):
        """Whether all of an element's width is in the window, with nothing over it."""
        return self.run(_IN_VIEW, self.find(selector))

    def rows(self, selector):
        """The names and numbers in a table, without their intervals and marks."""
        return self.run(_ROWS, selector)

    def _wait(self):
        # The browser tells of scrolling and unfolding only as it next draws the page.
        self.browser.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        self.browser.until(lambda: self.run("return document.body.ariaBusy !== 'true'"))
