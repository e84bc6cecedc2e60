"""The service's page in a browser, used as a person would use it."""

from support.browser import DESKTOP
from support.service import token_of


class Page:
    def __init__(self, browser, folder):
        self.browser, self._folder = browser, folder

    def open(self, address, view="jobs", person=None, size=DESKTOP):
        self.browser.open(address, size)
        if person:
            self.sign_in(person)
        self.click(f"nav a[href='#{view}']")
        return self

    def sign_in(self, person):
        self.type("#token", token_of(person))
        self.click("#sign-in button")

    def visible(self, selector):
        """The first element that fits and can be seen, once there is one."""
        script = "return [...document.querySelectorAll(arguments[0])].find(each => each.checkVisibility())"
        return self.browser.until(lambda: self.browser.run(script, selector))

    def click(self, selector):
        self.browser.until(lambda: (found := self.visible(f"{selector}:not(:disabled)")) and (found.click() or True))

    def type(self, selector, text):
        (box := self.visible(selector)).clear()
        box.send_keys(str(text))

    def paste(self, selector, text):
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input', {bubbles: true}))"
        self.browser.run(script, self.visible(selector), text)

    def value(self, selector):
        return self.visible(selector).get_property("value")

    def choose(self, name, text):
        """Chooses from one of the form's menus."""
        self.visible(f"[name={name}]")
        self.browser.until(lambda: self.browser.choose(f"[name={name}]", text) or True)

    def upload(self, chooser, **files):
        """Saves the files, by names such as pairs_csv, and chooses them together."""
        paths = [self._folder / ".".join(name.rsplit("_", 1)) for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.browser.find(chooser).send_keys("\n".join(map(str, paths)))

    def shows(self, selector, text):
        """Waits until a visible element that fits holds this text, and gives all of that element's text."""
        from selenium.common import TimeoutException

        try:
            return self.browser.until(lambda: next((one for one in self.browser.texts(selector) if text in one), None))
        except TimeoutException:
            raise AssertionError(
                f"{selector} never showed {text!r}. The page says: {self.browser.texts('body')}"
            ) from None

    def is_on_screen(self, selector):
        script = "const box = arguments[0].getBoundingClientRect(); return box.top >= 0 && box.bottom <= innerHeight"
        return self.browser.run(script, self.visible(selector))

    def fits_the_width(self):
        return self.browser.run("return document.documentElement.scrollWidth <= innerWidth")

    def download(self, selector, name):
        self.click(selector)
        file = self.browser.downloads / name
        self.browser.until(lambda: [*self.browser.downloads.iterdir()] == [file] and file.stat().st_size)
        return file

    def follow_into_new_tab(self, selector):
        driver = self.browser.driver
        before = set(driver.window_handles)
        self.click(selector)
        driver.switch_to.window(self.browser.until(lambda: set(driver.window_handles) - before).pop())
