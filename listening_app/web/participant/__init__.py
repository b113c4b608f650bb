"""The participant's page and its JSON API."""

from listening_app.web.participant.views import blueprint as blueprint
