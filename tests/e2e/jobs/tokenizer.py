"""Reaches the executors through --py-files."""


def split(text):
    return text.lower().split()
