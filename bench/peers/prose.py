"""Seeded text from a small model-written grammar: chat prose, JSON listings and logs.

The prose has the length and word mix of chat, and no meaning. It holds no identifiers, and its vocabulary of some
four hundred words is smaller than people's.
"""

import json
import math
import random
import re

from tests.simulators.model.request import encoding

_WORDS = {
    "noun": """budget schedule garden recipe server contract draft meeting invoice kitchen library route backup chapter
        report window engine survey menu lesson balcony network proposal deadline workshop battery rehearsal archive
        estimate harvest roof playlist migration interview spreadsheet newsletter trail ferry sketch dashboard pantry
        timetable warehouse prototype lease syllabus greenhouse festival manuscript thermostat query cache release
        checklist fence portfolio itinerary database compost studio agenda template sensor bakery tournament
        translation mortgage clinic orchard firmware catalogue rota podcast basement exam parser campaign supplier
        notebook ceiling bicycle shipment committee tutorial telescope allotment pipeline choir layout forecast
        staircase pension dataset gallery handbook sauce harbour certificate module wedding printer museum boiler""",
    "adjective": """old new second shared weekly cheaper larger quiet original final rough local spare slow simple
        current missing northern temporary careful awkward reliable narrow early revised public separate heavy
        unusual tidy fragile annual wooden remote optional crowded modest stubborn formal bright""",
    "verb": """check move replace review finish compare cancel rebuild measure share simplify postpone test paint
        update split merge order clean explain rewrite book inspect label print trim restore plan borrow sort publish
        repair outline monitor rename extend shorten document approve combine rearrange sell weigh copy""",
    "did": """checked moved replaced reviewed finished compared cancelled rebuilt measured shared simplified postponed
        tested painted updated merged ordered cleaned explained rewrote booked inspected printed restored planned
        borrowed sorted published repaired lost found forgot mentioned noticed broke questioned skipped""",
    "who": "I,we,my sister,the landlord,a colleague,our neighbour,the team,my manager,the client,somebody,the tutor",
    "when": """yesterday,last week,this morning,before lunch,on Friday,over the weekend,in the spring,after the break,
        a while ago,at the last minute,during the call,late at night,twice already,on the way home""",
    "quality": """too expensive,hard to follow,nearly ready,out of date,good enough,a bit risky,easier than expected,
        still unclear,worth keeping,badly organised,surprisingly quick,harder to undo,fine for now,
        overdue,in the way""",
    "gain": """saves time,keeps the cost down,avoids surprises,leaves room to change course,makes mistakes obvious,
        spreads the effort,removes a step,is easy to reverse,gives you something to compare,reduces the risk""",
    "opening": """in practice,even so,on the other hand,to begin with,after that,as a rule,if time is short,for now,
        in the long run,more importantly,failing that,to be safe,at the same time,all things considered""",
}
_SHAPES = {
    "thing": "the {noun}|the {adjective} {noun}|the {noun} for the {noun}|that {noun}|the {adjective} {noun}",
    "remark": """{who} {did} {thing} {when}.|{thing} looks {quality} to me.|I would rather {verb} {thing} first.|
        {who} {did} {thing}, but {thing} is {quality}.|we still have to {verb} {thing} and {verb} {thing}.|
        honestly {thing} was {quality} {when}.|nobody wants to {verb} {thing}, since it is {quality}.|
        it turns out that {who} {did} {thing} {when}.|thanks, that helps with {thing}.""",
    "request": """how should I {verb} {thing}?|can you help me {verb} {thing}?|is {thing} {quality}, do you think?|
        would it be better to {verb} {thing} or to {verb} {thing}?|what happens if we {verb} {thing}?|
        give me a few ways to {verb} {thing}.|why is {thing} {quality}?|please explain how to {verb} {thing}.""",
    "advice": """{opening}, {verb} {thing} before you {verb} {thing}.|it usually pays to {verb} {thing}, which {gain}.|
        if {thing} is {quality}, you could {verb} {thing} instead.|{opening}, {thing} matters more than {thing}.|
        one option is to {verb} {thing} and then {verb} {thing}, because that {gain}.|
        most people {verb} {thing} too soon, and find that {thing} is {quality}.|
        there is no need to {verb} {thing} unless it is {quality}.|a {noun} of your own {gain}, and it {gain}.""",
    "note": """the user {did} {thing} {when}.|it was agreed to {verb} {thing}.|{thing} is {quality}.|
        the next step is to {verb} {thing}.|the assistant advised them to {verb} {thing}, as that {gain}.""",
}
_CHOICES = {
    **{name: re.split(r",\s*" if "," in text else r"\s+", text) for name, text in _WORDS.items()},
    **{name: re.split(r"\|\s*", text) for name, text in _SHAPES.items()},
}
_SLOT = re.compile(r"\{(\w+)\}")


def tokens(text: str) -> int:
    return len(encoding().encode_ordinary(text))


class Writer:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def around(self, median: float, spread: float, least: float, most: float) -> int:
        """Log-normal, as the lengths of messages and of pauses are."""
        return round(min(most, max(least, self.random.lognormvariate(math.log(median), spread))))

    def phrase(self, kind: str) -> str:
        return _SLOT.sub(lambda slot: self.phrase(slot[1]), self.random.choice(_CHOICES[kind]))

    def sentence(self, kind: str) -> str:
        text = self.phrase(kind)
        return text[0].upper() + text[1:]

    def passage(self, kind: str, size: int) -> str:
        """Sentences in short paragraphs, until there are `size` tokens."""
        parts = []
        while size > 0:
            parts += [self.sentence(kind), "\n\n" if self.random.random() < 0.25 else " "]
            size -= tokens(parts[-2])
        return "".join(parts[:-1])

    def request(self, size: int | None = None) -> str:
        """What a user asks: about 30 tokens at the median."""
        background = self.passage("remark", (size or self.around(25, 0.9, 1, 400)) - 15)
        return f"{background} {self.sentence('request')}".strip()

    def reply(self, size: int | None = None) -> str:
        """About 150 tokens at the median, and never too long for one Telegram message."""
        return self.passage("advice", size or self.around(140, 0.7, 15, 700))

    def chatter(self) -> str:
        return self.passage("remark", self.around(10, 0.8, 1, 150))

    def result(self, size: int, planted: tuple[str, str] | None = None) -> str:
        """A JSON listing or a log. A planted label and value stand in any one of its rows."""
        as_json, rows = self.random.random() < 0.5, []
        while size > 0:
            rows.append(json.dumps(self._record()) if as_json else self._log_line(len(rows)))
            size -= tokens(rows[-1]) + 1
        if planted:
            label, value = planted
            row = json.dumps(self._record() | {label: value}) if as_json else f"{self._log_line(0)} {label}={value}"
            rows[self.random.randrange(len(rows))] = row
        return '{"items": [\n' + ",\n".join(rows) + "\n]}" if as_json else "\n".join(rows)

    def _record(self) -> dict[str, object]:
        return {
            "id": self.random.randrange(10_000, 99_999),
            "name": f"{self.phrase('adjective')} {self.phrase('noun')}",
            "status": self.random.choice(("open", "closed", "pending", "blocked")),
            "updated": f"2026-{self.random.randint(1, 12):02}-{self.random.randint(1, 28):02}",
            "amount": round(self.random.uniform(1, 900), 2),
            "note": self.sentence("remark"),
        }

    def _log_line(self, second: int) -> str:
        level = self.random.choices(("INFO", "DEBUG", "WARN", "ERROR"), (12, 5, 2, 1))[0]
        event = f"{self.phrase('noun')}.{self.phrase('verb')}: {self.phrase('did')} {self.phrase('thing')}"
        details = f"request={self.random.getrandbits(32):08x} took={self.around(40, 1, 1, 9000)}ms"
        return f"2026-03-14T09:{second // 60:02}:{second % 60:02}Z {level} {event} {details}"
