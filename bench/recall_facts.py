"""Model-written facts to plant, questions about them, and turns that need no past.

Each list has two parts. Recall is tuned on the first. The second was written afterwards, and is held out,
except for its corrections.
"""

# ruff: noqa: E501
import json
import random
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bench.recall_sessions import said
from gateway.domain.entry import Entry
from gateway.domain.prompt import ToolCall

THINGS = (
    "lamp kettle bicycle printer sofa router drone heater scanner tent blender mattress".split(),  # noqa: SIM905
    "camera desk piano toaster kayak monitor fridge stroller guitar wardrobe projector oven".split(),  # noqa: SIM905
)

# The kind of value, how it is told, and how it is asked for.
TOLD = (
    """order | I ordered a {thing} today, the order number is {value}. | What was my order number for the {thing}?
    ticket | Support opened {value} about the broken {thing}. | which ticket was the {thing} problem under
    url | The manual for the {thing} is at {value} | Can you give me the link to the {thing} manual?
    email | Write to {value} if the {thing} repair is late. | What's the email for the {thing} repair people?
    phone | The {thing} seller can be reached on {value}. | Remind me of the {thing} seller's phone number.
    path | I saved the {thing} receipt as {value} | Where did I put the receipt for the {thing}?
    hash | The {thing} driver bug was fixed in {value}. | Which commit fixed the {thing} driver?
    amount | We paid {value} for the {thing} insurance. | How much was the insurance on the {thing}?
    version | The {thing} is running firmware {value} now. | What firmware version is the {thing} on?
    code | Booking {value} is for the {thing} pickup. | I need the booking reference for picking up the {thing}.
    order | Pedí una {thing} y el número de pedido es {value}. | ¿Cuál era el número de mis pedidos de la {thing}?
    code | Die Buchung für den {thing} hat die Nummer {value}. | Wie lautet meine Buchungsnummer für den {thing}?
    order | 我买的{thing}订单号是{value}，帮我记一下。 | 我那个{thing}的订单号是多少来着？
    ticket | Заявка по ремонту {thing}: {value}. | Какой был номер заявки на ремонт {thing}?
    order | fyi the {thing} purchase went through under {value} | what's the id of that {thing} purchase?
    uuid | Warranty registration for our {thing}: {value} | Tell me the {thing}'s warranty id
    url | Photos of the damaged {thing} are uploaded here: {value} | Where can I see the damaged {thing} pictures?
    email | {value} is the landlord's contact about the {thing}. | How do I contact the landlord about the {thing}?
    phone | Call {value} to arrange the {thing} delivery. | What number do I ring for delivering the {thing}?
    path | Calibration data for the {thing} lives in {value} | Which file has the {thing} calibration?
    address | The {thing} controller got the address {value}. | {thing} controller IP?
    amount | The quote for fixing the {thing} came to {value}. | What did they want for fixing the {thing}?
    date | The {thing} inspection is due {value}. | When is the {thing} being inspected?
    code | Use voucher {value} when renting the {thing}. | Please put the voucher for the {thing} rental in a note.
    order | J'ai commandé un {thing}, la référence est {value}. | Quelle est la référence de ma commande de {thing} ?
    phone | O telefone do técnico do {thing} é {value}. | Qual é mesmo o telefone dos técnicos do {thing}?
    code | {thing}の予約番号は{value}です。 | {thing}の予約番号は何でしたっけ？
    ticket | Zgłoszenie reklamacji {thing} ma numer {value}. | Jaki numer miała reklamacja {thing}?""",
    """order | Just so you have it: {value} is what the shop gave me for the {thing} exchange. | Do you still have the {thing} exchange reference?
    uuid | The licence for the {thing} app is {value} | I can't find the {thing} app licence, what was it?
    url | Here's the listing of the {thing} I want to sell {value} | send me that {thing} listing
    email | Our {thing} supplier is Dana, {value} | Who do I mail about {thing} supplies?
    phone | Emergency line for the {thing} hire company: {value} | The hired {thing} broke, who do I call?
    path | Logs from the {thing} end up in {value} | Where are the {thing} logs kept?
    hash | We pinned the {thing} library to {value} last night. | What revision is the {thing} library pinned at?
    amount | They want a deposit of {value} for the {thing}. | How big was the {thing} deposit?
    version | Don't upgrade the {thing} plugin past {value}. | Highest safe release of the {thing} plugin?
    code | The locker with the {thing} opens with {value}. | How do I open the {thing} locker?
    order | Ho restituito il {thing}, la pratica è {value}. | Qual era il numero della pratica per il {thing}?
    ticket | De klacht over de {thing} heeft nummer {value}. | Wat was het nummer van mijn klachten over de {thing}?
    code | {thing} 보증 번호는 {value}입니다. | {thing} 보증 번호가 뭐였지?
    order | {thing} siparişimin numarası {value}. | {thing} sipariş numaram neydi?
    code | رقم حجز {thing} هو {value} | ما هو رقم الحجز لـ {thing}؟""",
)

# The kind of value, the request, the form and label under which a tool returns it, and the question.
FETCHED = (
    """order | Please order a {thing} for me. | json order_id | What was my order number for the {thing}?
    code | Has my {thing} shipped yet? | table tracking | What's the tracking code of the {thing}?
    uuid | Deploy the {thing} service. | log deployment | What was the id of the {thing} deployment?
    hash | Build the {thing} firmware. | log commit | Which commit did we build the {thing} firmware from?
    url | Make an invoice for the {thing}. | json invoice_url | Give me the link to the {thing} invoice again.
    ticket | Report the noisy {thing} to the helpdesk. | json case | What case number did the noisy {thing} get?
    amount | Look up my refund for the {thing}. | table refund | How much was refunded for the {thing}?
    path | Back up the {thing} settings. | log archive | Where did the {thing} settings backup go?
    address | Start a test server for the {thing} shop. | log listening | What's the IP of the {thing} shop's server?
    email | Who handles {thing} returns? | json contact | What was the address to write to about {thing} returns?""",
    """code | Book a courier for the {thing}. | json confirmation | What's the confirmation for the {thing} courier?
    ticket | File a bug about the {thing} page. | table issue | Which issue did you open for the {thing} page?
    url | Publish the {thing} report. | log published | Where was the {thing} report published?
    version | Check what the {thing} gateway is running. | json release | Which release is on the {thing} gateway?
    uuid | Kick off the {thing} import. | log job | Give me the job id of the {thing} import.""",
)

# The kind of value, how it is told, how it is corrected, how many entries later, and the question.
CORRECTED = (
    """order | The {thing} replacement is order {value}. | sorry, I meant {new} | 2 | What's the order number of the {thing} replacement?
    choice | For the {thing} catalogue let's use {value}. | scrap that, let's go with {new} | 2 | What did we pick for the {thing} catalogue?
    phone | The {thing} installer is on {value}. | Correction: the installer's number is {new}, not {value}. | 300 | How do I reach the {thing} installer?
    choice | We'll store the {thing} metrics in {value}. | Change of plan: {new} instead of {value}. | 12 | Which database holds our {thing} metrics?
    ticket | My {thing} complaint is {value}. | oops, typo, it's {new} | 8 | What is my {thing} complaint's number?
    code | La reserva del {thing} es {value}. | perdón, quise decir {new} | 2 | ¿Cuál es mi reserva del {thing}?
    code | Our {thing} permit has the code {value}. | hang on, that's wrong. {new} | 2 | What code is on the {thing} permit?
    choice | I think the {thing} tracker should run on {value}. | On reflection {new} is the better fit, use that. | 2 | What are we running the {thing} tracker on?
    date | The {thing} handover is on {value}. | The handover of the {thing} has been put back to {new}. | 300 | When is the {thing} handover?
    amount | Budget for the {thing} upgrade: {value}. | no, make it {new} | 4 | What's our budget for upgrading the {thing}?
    email | Send {thing} invoices to {value}. | Ah, I gave you an old address. Use {new} | 6 | Where do {thing} invoices go?
    order | {thing}的退货单号是{value}。 | 不好意思，应该是{new} | 2 | {thing}的退货单号是什么？""",
    """order | My {thing} claim is {value}. | argh, misread the letter: {new} | 2 | Which claim is the {thing} one?
    choice | The {thing} shop will be built on {value}. | Forget it, {new} suits us better. | 4 | What is the {thing} shop built on?
    phone | Ring {value} for the {thing} workshop. | The {thing} workshop has a new line, {new} | 300 | What's the {thing} workshop's phone?
    path | The {thing} drawings are in {value} | my bad, they're in {new} | 10 | Where are the {thing} drawings?
    choice | We agreed on {value} for {thing} search. | We're dropping {value}. It will be {new}. | 40 | What did we agree on for {thing} search?
    code | Код брони для {thing}: {value}. | ой, не тот, вот: {new} | 2 | Какой код брони для {thing}?""",
)

QUIET = (
    """thanks! | ok cool | Good morning! | haha that's funny | What's the capital of Australia? | How do I boil an egg?
    | Write a haiku about autumn. | Can you explain how vaccines work? | I'm so tired today | What is 17 times 23?
    | Translate "good night" into French. | Tell me a joke | Who wrote Pride and Prejudice? | How are you?
    | What should I cook tonight? | Why is the sky blue? | How do I reverse a list in Python? | That makes sense.
    | Give me some tips for a job interview. | When did the Second World War end? | My cat is asleep on my keyboard
    | Can you help me with my essay? | ¿Cómo se hace una tortilla? | 谢谢你！ | 今天天气真好 | Wie spät ist es in Tokio?
    | Thanks again, that was great | What are good books about painting? | Is running good for my knees?
    | great, cheers | lol | See you tomorrow | Sounds good to me | What's the tallest mountain in Africa?
    | How can I get better at basketball? | Write a short poem about the sea. | Explain recursion like I'm five.
    | I just got back from a long walk | Convert 5 miles to kilometres | Who painted the Mona Lisa? | What's up?
    | Recommend a film for tonight | How does a car engine work? | What's the difference between TCP and UDP?
    | Could you say that again, more simply? | How do I make my dog stop barking? | What was the Roman Empire's capital?
    | We had pizza for dinner, it was lovely | Do you like music? | Merci beaucoup ! | Спасибо, понятно
    | 怎么学好英语？ | Qual é a capital do Canadá? | What are the benefits of yoga? | Did dinosaurs have feathers?
    | Summarise the plot of Hamlet | Is it safe to fly when pregnant? | Perfect, thank you so much""",
    """nice one | good night! | hmm, interesting | You're a star | What's the speed of light? | How long should rice cook?
    | Draft a birthday message for a colleague | What does "ubiquitous" mean? | I can't sleep | Who discovered penicillin?
    | Any tips for a first marathon? | How many ounces in a pound? | Tell me about black holes | It's raining here again
    | What's a good name for a puppy? | Can you make it shorter? | Which planet is largest? | How do I undo a git commit?
    | My sister is visiting this weekend | What do you think about jazz? | Where is Mount Fuji? | Danke schön! | 晚安
    | ¿Qué es la fotosíntesis? | Почему небо голубое? | When is the best time to visit Italy? | yes please | never mind""",
)

_CHOICES = ("Postgres", "MySQL", "SQLite", "MongoDB", "Cassandra", "DynamoDB", "ClickHouse", "CouchDB", "MariaDB")


@dataclass(frozen=True)
class Fact:
    entries: list[Entry]
    question: str
    answer: str
    correction: tuple[Entry, ...] = ()
    delay: int = 0


def value(kind: str, rng: random.Random) -> str:
    n, tag = rng.randrange(10_000, 99_999), f"{rng.getrandbits(40):010x}"
    return {
        "order": f"ORD-{n}",
        "ticket": rng.choice([f"SUP-{n}", f"#{n}", f"INC00{n}"]),
        "code": "".join(rng.choices("ABCDEFGHJKLMNPQRSTUVWXYZ23456789", k=7)),
        "url": f"https://files.example.com/d/{tag}?v={n}",
        "email": f"desk{n}@example.org",
        "phone": f"+44 20 7{n // 100} {n % 10_000:04}",
        "path": f"/srv/data/{n}/{tag}.csv",
        "hash": tag,
        "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
        "amount": f"${n // 100}.{n % 100:02}",
        "version": f"{n // 10_000}.{n // 100 % 100}.{n % 100}",
        "address": f"10.{n // 1000}.{n // 10 % 100}.{n % 250}",
        "date": f"20{30 + n % 50}-{n % 12 + 1:02}-{n % 28 + 1:02}",
        "choice": f"{rng.choice(_CHOICES)}{''.join(rng.choices('abcdefghijklmnop', k=3))}",
    }[kind]


def _rows(listed: str) -> list[list[str]]:
    return [[cell.strip() for cell in line.split(" | ")] for line in listed.splitlines()]


def told(half: int, rng: random.Random) -> Iterator[Fact]:
    for kind, telling, question in _rows(TOLD[half]):
        for thing in rng.sample(THINGS[half][:6], 4):
            answer = value(kind, rng)
            entries = [said("user", telling.format(thing=thing, value=answer)), said("assistant", "Noted.")]
            yield Fact(entries, question.format(thing=thing), answer)


def fetched(half: int, rng: random.Random) -> Iterator[Fact]:
    for kind, request, output, question in _rows(FETCHED[half]):
        for thing in THINGS[half][6:]:
            answer = value(kind, rng)
            entries = [
                said("user", request.format(thing=thing)),
                replace(said("assistant", ""), calls=(ToolCall("call", "run", "{}"),)),
                replace(said("tool", _output(*output.split(), answer, rng), "run"), call_id="call"),
                said("assistant", "That is done."),
            ]
            yield Fact(entries, question.format(thing=thing), answer)


def _output(form: str, label: str, answer: str, rng: random.Random) -> str:
    """Never names the thing: only the request does."""
    if form == "table":
        return f"| status | {label} | updated |\n|---|---|---|\n| done | {answer} | {value('date', rng)} |"
    if form == "json":
        events = [{"step": step, "ok": True, "trace": value("hash", rng)} for step in range(rng.randrange(30))]
        return json.dumps({"status": "ok", "events": events, label: answer, "retries": 0}, indent=rng.choice([None, 2]))
    lines = [f"12:{n // 60:02}:{n % 60:02} INFO step {n} took {rng.randrange(900)} ms" for n in range(200)]
    lines.insert(rng.randrange(200), f"12:01:00 INFO {label} {answer}")
    return "\n".join(lines)


def corrected(half: int, rng: random.Random) -> Iterator[Fact]:
    for kind, telling, correction, delay, question in _rows(CORRECTED[half]):
        for thing in rng.sample(THINGS[half], 6):
            words = {"thing": thing, "value": value(kind, rng), "new": value(kind, rng)}
            first, second = (
                (said("user", text.format(**words)), said("assistant", "Noted.")) for text in (telling, correction)
            )
            yield Fact(list(first), question.format(**words), words["new"], second, int(delay) - 2)


def quiet(half: int) -> list[str]:
    return [turn.strip() for turn in QUIET[half].split("|")]
