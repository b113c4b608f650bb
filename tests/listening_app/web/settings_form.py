"""The Settings page, filled in and submitted as a browser would, through Flask's test client."""

from html.parser import HTMLParser

from tests.listening_app.web.client import extract_text


class FormParser(HTMLParser):
    """Collect the `fields` that a browser submits, the `errors` by field name, and the `tags`."""

    def __init__(self, markup):
        super().__init__()
        self.fields, self.errors, self.locked_names, self.names, self.tags = {}, {}, set(), set(), []
        self._textarea = self._select = self._error = None
        self.feed(markup[markup.index('<form id="settings"') :])

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, is_enabled = attributes.get("name"), "disabled" not in attributes
        self.tags.append(tag)
        self.names.add(name)
        if "readonly" in attributes or not is_enabled:
            self.locked_names.add(attributes["id"])
        if (
            tag == "input"
            and is_enabled
            and (attributes.get("type") != "checkbox" or "checked" in attributes)
        ):
            self.fields.setdefault(name, []).append(attributes["value"])
        elif tag == "textarea":
            self._textarea, self.fields[name] = name, [""]
        elif tag == "select":
            self._select = is_enabled and name
        elif (
            tag == "option" and self._select and ("selected" in attributes or self._select not in self.fields)
        ):
            self.fields[self._select] = [attributes["value"]]
        elif attributes.get("class") == "errors":
            self._error = attributes["id"].removeprefix("error-")

    def handle_endtag(self, tag):
        self._textarea, self._error = None, None if tag == "div" else self._error

    def handle_data(self, data):
        if self._textarea:
            self.fields[self._textarea][0] += data.replace("\n", "\r\n")
        elif self._error:
            self.errors[self._error] = (self.errors.get(self._error, "") + data).strip()


class SettingsForm:
    """One tab with the Settings page. `form[name]` is the value of a field, or its list of values."""

    def __init__(self, client):
        self._http = client.http
        self._show_response(self._http.get("/console/settings"))

    def __getitem__(self, name):
        values = self.page.fields.get(name, [])
        return values[0] if len(values) == 1 else values

    @property
    def text(self):
        return extract_text(self.response.text)

    def fill(self, fields):
        """Set `fields`. A * in a name stands for any text; the last field that matches is set."""
        for name, value in fields.items():
            if "*" in name:
                prefix, suffix = name.split("*")
                name = [n for n in self.page.fields if n.startswith(prefix) and n.endswith(suffix)][-1]
            assert name in self.page.names, f"The form has no field {name!r}."
            self.page.fields[name] = value if isinstance(value, list) else [value]
        return self

    def press(self, action, status=200):
        assert not action or f'value="{action}' in self.response.text, f"The form has no button {action!r}."
        self._show_response(self._http.post("/console/settings", data=self.page.fields | {"action": action}))
        assert self.response.status_code == status, self.page.errors
        return self

    def save(self, status=200):
        return self.press("save", status)

    def _show_response(self, response):
        assert '<form id="settings"' in response.text, extract_text(response.text)
        self.response, self.page = response, FormParser(response.text)
