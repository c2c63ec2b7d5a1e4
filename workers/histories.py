"""The part of each session's transcript that its view needs, kept in memory between turns."""


class Histories:
    pass
