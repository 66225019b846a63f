"""Exports of chats. Each app's module gives the messages, and speakers.py makes texts of them."""
