"""Who says what, and after how long. Every system gets the same words and the same pauses."""

import re
from dataclasses import dataclass, replace

from bench.peers.prose import Writer

MINUTE, HOUR, DAY = 60, 3600, 86_400
MEMBERS = range(101, 141)

# The form of an identifier (# a digit, % a hex digit, ^ a capital), how it is told, and how it is asked for.
_TOLD = """^^-###### | My flight to Lisbon is booked, the reference is {}. | What was the booking reference for Lisbon?
+44 20 7946 0### | The plumber said to ring him on {}. | How can I reach the plumber by phone?
claims####@example.org | The insurer wants the photos sent to {}. | Where do I email the photos for the insurer?
INV-####-### | The accountant's bill came as {}. | Which invoice was the one from the accountant?
/srv/scans/%%%%%%/passport.pdf | I put the scan of my passport in {} | Where did I save my passport scan?
https://example.org/d/%%%%%%%% | The slides for the keynote are at {} | Send me the link to the keynote slides again.
10.4.1#.1## | The attic camera is on {} now. | What address does the camera in the attic have?
^^^###^^ | The locker at the gym opens with {}. | I forgot how to open my gym locker, what was it?
v4.1#.# | We pinned the billing library at {}. | Which version of the billing library are we on?
^^######### | The parcel from my aunt is tracked as {}. | Remind me of the tracking number of my aunt's parcel."""

# The same, with the request that fetches it and its label in the result.
_FETCHED = """ORD-####### | Look up my order of the standing desk. | order_number | What was the desk's order number?
%%%%%%%%%%%% | Fetch the build record of the mobile app. | commit | Which commit was the mobile app built from?
INC-##### | Pull up the records of the payment outage. | incident | What incident was the payment outage filed as?
^^#^#^^ | Get the details of the hotel in Kyoto. | confirmation | I need the confirmation for the Kyoto hotel.
172.20.1#.1## | Show me the state of the staging cluster. | leader_ip | What IP did the staging cluster's leader have?
POL-##-###### | Read the car insurance file. | policy_number | What is the number of my car insurance policy?
snap-%%%%%%%%%% | Check last night's mail snapshot. | snapshot_id | Which snapshot holds the mail?
SN^^######## | Find the dishwasher in the inventory. | serial | Tell me the dishwasher's serial number.
RF-#####-^^ | See whether the concert refund went through. | refund_ref | What reference did the concert refund get?
job-%%%%%%%% | Look at the payroll export run. | job_id | Which job ran the payroll export?"""


@dataclass(frozen=True)
class Turn:
    text: str
    reply: str
    pause: int = 0
    """Seconds since whatever came before."""
    user: int | None = None
    fetch: str | None = None
    """What the model asks the tool for, before it replies."""
    result: str = ""
    needs: str | None = None
    """An identifier from earlier, without which the model could not answer."""


@dataclass(frozen=True)
class Remark:
    """A group's message that is not for the bot."""

    text: str
    pause: int
    user: int


def quick_chat(seed: str, turns: int, request: int | None = None, reply: int | None = None) -> list[Turn]:
    writer = Writer(seed)
    return [Turn(writer.request(request), writer.reply(reply)) for _ in range(turns)]


def sitting(seed: str, turns: int) -> list[Turn]:
    """The user reads and types for 30 s at the median, and never for so long that the cache lapses."""
    writer = Writer(f"{seed} pauses")
    return [replace(turn, pause=writer.around(30, 0.8, 3, 4 * MINUTE)) for turn in quick_chat(seed, turns)]


def plain_chat(turns: int = 1000) -> list[Turn]:
    """Sittings of 8 turns on average, 3 hours apart at the median. Within one, a pause is 45 s at the median."""
    writer = Writer("plain pauses")

    def pause() -> int:
        if writer.random.random() < 1 / 8:
            return writer.around(3 * HOUR, 1.1, 20 * MINUTE, 2 * DAY)
        return writer.around(45, 1, 3, 14 * MINUTE)

    return [replace(turn, pause=pause()) for turn in quick_chat("plain", turns)]


def long_session() -> list[Turn]:
    """175 turns at one sitting, 75 with a result of 1-8K tokens. The last 20 ask for what the first 100 planted."""
    writer, turns = Writer("long results"), sitting("long", 175)
    fetching = sorted(writer.random.sample(range(155), 75))
    for number, place in enumerate(fetching):
        text, result = f"Look up {writer.phrase('thing')}. {turns[place].text}", writer.result(_result_size(writer))
        turns[place] = replace(turns[place], text=text, fetch=f"{writer.phrase('noun')} {number}", result=result)

    questions = []
    talking = [place for place in range(100) if place not in fetching]
    for place, (form, told, question) in zip(writer.random.sample(talking, 10), _rows(_TOLD), strict=True):
        value = _identifier(writer, form)
        turns[place] = replace(turns[place], text=f"{told.format(value)} {turns[place].text}")
        questions.append((question, value))
    early = writer.random.sample([place for place in fetching if place < 100], 10)
    for place, (form, request, label, question) in zip(early, _rows(_FETCHED), strict=True):
        value = _identifier(writer, form)
        turns[place] = replace(turns[place], text=request, result=writer.result(_result_size(writer), (label, value)))
        questions.append((question, value))
    writer.random.shuffle(questions)
    for place, (question, value) in enumerate(questions, 155):
        turns[place] = replace(turns[place], text=question, needs=value)
    return turns


def group_week(days: int = 7) -> list[Turn | Remark]:
    """About 1,000 messages a day from 40 members, in bursts, with quiet nights. One in 33 is for the bot."""
    writer, events, elapsed = Writer("group"), [], 0
    talkativeness = [1 / rank for rank in range(3, 3 + len(MEMBERS))]
    while True:
        lull = writer.random.random() < 1 / 25
        pause = writer.around(12 * MINUTE, 0.9, MINUTE, 3 * HOUR) if lull else writer.around(15, 0.9, 1, 4 * MINUTE)
        if (elapsed + pause) % DAY > 16 * HOUR:
            pause = DAY - elapsed % DAY
        if (elapsed := elapsed + pause) >= days * DAY:
            return events
        [user] = writer.random.choices(MEMBERS, talkativeness)
        if writer.random.random() < 0.03:
            events.append(Turn(writer.request(), writer.reply(), pause, user))
        else:
            events.append(Remark(writer.chatter(), pause, user))


def _result_size(writer: Writer) -> int:
    return writer.random.randint(1000, 8000)


def _rows(listed: str) -> list[list[str]]:
    return [line.split(" | ") for line in listed.splitlines()]


def _identifier(writer: Writer, form: str) -> str:
    alphabets = {"#": "0123456789", "%": "0123456789abcdef", "^": "ABCDEFGHJKLMNPQRSTUVWXYZ"}
    return re.sub(r"[#%^]", lambda mark: writer.random.choice(alphabets[mark[0]]), form)
