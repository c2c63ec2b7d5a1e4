"""The one redactor. It knows a credential by its form or its label, never by its randomness, so ids are spared.

Every repeat in these patterns is bounded or consumed by its match, which keeps the time linear.
"""

import re

REDACTED = "[REDACTED]"

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{1,40}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[^-]++|-(?!----))*+ -----END[A-Z0-9 ]{1,60}-----
      | (?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)*+ )  # the rest of a key that was cut short
    """,
    re.VERBOSE,
)

_ISSUED = re.compile(
    r"""(?=[a-z]{1,10}+[-_0-9J]|[AGMNOS])
    (?:(?<![\w-])|(?<=\\[nrt]|\[m)|(?<=\[\dm|%3D|%20)|(?<=[\[;]\d\dm))  # A word's start, or an escape's end.
    (?:
        (?:sk|xai|pplx|csk|nvapi|tvly)-(?=[\w-]{0,80}?[A-Z0-9])[\w-]{20,}+
      | (?:[sr]k_(?:live|test)|whsec|github_pat|gh[pousr]|dop_v1|shp(?:at|ss|ca)|lin_api|sb_secret)_\w{16,}+
      | (?:gsk|hf|npm|r8|ntn|sk)_[A-Za-z0-9]{30,}+
      | (?:gl(?:pat|rt|dt)|xox[abeprs]|xapp|GOCSPX|pypi(?=-Ag)|AGE-SECRET-KEY)-[\w-]{10,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16,}+
      | AIza[\w-]{30,}+
      | ya29\.[\w.-]{20,}+
      | SG\.[\w-]{16,64}+\.[\w-]{16,}+
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]*+                # JSON Web Token
      | [MNO][\w-]{22,30}+\.[\w-]{6}\.[\w-]{27,}+          # Discord
    )""",
    re.VERBOSE | re.ASCII,
)

# In the patterns below, group 1 is kept and the rest of the match is the credential.
_TELEGRAM = re.compile(r"()(?<!\d)\d{5,16}+(?::|%3[Aa])(?![0-9a-f-]{30})[\w-]{30,}+", re.ASCII)
_IN_URL = re.compile(r"(://[^\s/:@\[]{0,200}+:)[^\s/\"<>]{1,300}(?=@)")
_WEBHOOK = re.compile(r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/\d++/)[\w/-]{16,}+")
_HEADER = re.compile(
    r"""( authorization\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?(?:(?:bearer|basic|token|bot|apikey)[ ])?+
        | bearer[ ](?=[\w.~+/-]{0,40}?\d|[\w.~+/-]{20}) ) [\w.~+/=-]{8,}+
    | (cookie:[ ]) [\w.-]{1,80}+=[^\r\n"']++
    | (curl\b[^\n]{0,200}?[ ](?:-u|--user)[ ]["']?[\w.@-]{1,80}+:) [^\s"']++""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)

_PASSWORD = (
    "pass(?:word|wd|phrase|wort)|(?<![a-z])pwd|_pass|contraseña|senha|mot de passe|kennwort|wachtwoord|hasło|şifre"
    "|пароль|密码|密碼|パスワード|비밀번호"
)
_KEY = "secret|token|credentials?|(?:api|access|secret|private|auth|account|signing|encryption|master)[ _-]?key|密钥"
_LONGEST_VALUE = 300
_REST_OF_WORD = re.compile(r"""[^\s"'`]+""")
_LABELLED = re.compile(
    rf"""(?P<label>(?:(?P<password>{_PASSWORD})|{_KEY}|(?<=[?&])(?:key|sig)|(?<=-)signature)
        (?: \\?["'`*]{{0,2}}[ \t]{{0,8}}(?:=>|:=|=(?!=)|[:：])\*{{0,2}}[ \t]{{0,8}}
          | (?P<prose>[ ](?:is|was|es|é|est|ist|lautet|это):?[ ]|[是为は는][ :：]?|[ ]) ))
    (?: (?P<quote>\\?["'`])(?P<quoted>[^\r\n]{{0,{_LONGEST_VALUE}}}?)(?P=quote)
      | ["'`]?(?P<bare>[^\s"'`，。]{{1,{_LONGEST_VALUE}}}+) )""",
    re.VERBOSE | re.IGNORECASE,
)
_LABELS = re.compile(f"{_PASSWORD}|{_KEY}|key=|sig")
_NO_VALUE = re.compile(
    r"\[REDACTED\].*|\$\{?[A-Z_]+\}?|\{\{.*|<.*>|[*.…x]+|[a-z_.]+[(\[].*|self\..*"
    r"|(?:none|null|true|false|str|string|required|optional)\W*",
    re.IGNORECASE,
)
_NEXT_PARAMETER = re.compile(r"[&;,](?=[\w-]{1,40}=)|[,;.)}]{1,8}\Z")
_UNLIKE_A_WORD = re.compile(r"[0-9!@#$%^&*+=](?!\Z)|[0-9]|[a-z][A-Z]")


def redact(text: str) -> str:
    """The text with each credential replaced by a marker. Redacting twice changes nothing more."""
    text = _PRIVATE_KEY.sub(REDACTED, text)
    for pattern in (_TELEGRAM, _IN_URL, _WEBHOOK):
        text = pattern.sub(_keep_label, text)
    text = _ISSUED.sub(REDACTED, text)
    # Patterns that ignore case are several times slower, and most texts have none of their words.
    lower = text.lower()
    if any(word in lower for word in ("authorization", "bearer", "cookie:", "curl")):
        text = _HEADER.sub(_keep_label, text)
    return _redact_labelled(text) if _LABELS.search(lower) else text


def _keep_label(match: re.Match[str]) -> str:
    return match[match.lastindex or 1] + REDACTED


def _redact_labelled(text: str) -> str:
    pieces, kept, position = [], 0, 0
    while match := _LABELLED.search(text, position):
        start, end = match.span("bare" if match["bare"] else "quoted")
        if match["bare"] and (following := _NEXT_PARAMETER.search(text, start, end)):
            end = following.start()
        if _is_credential(text[start:end], match):
            # A value too long for the pattern runs on to the end of its word.
            if end - start == _LONGEST_VALUE and (rest := _REST_OF_WORD.match(text, end)):
                end = rest.end()
            pieces += [text[kept:start], REDACTED]
            kept = position = end
        else:
            position = match.end("label")  # What was taken for a value may hold the next label.
    return "".join(pieces) + text[kept:]


def _is_credential(value: str, match: re.Match[str]) -> bool:
    if not value or _NO_VALUE.fullmatch(value):
        return False
    unusual = bool(_UNLIKE_A_WORD.search(value))
    if match["prose"] == " ":  # As in "--password hunter2", but also in "password reset" and "token ORD-48213".
        return unusual and " " not in value and len(value) >= (6 if match["password"] else 20)
    if match["password"]:
        return unusual or bool(match["quoted"]) if match["prose"] else not value.startswith("/")
    if match["prose"]:
        return unusual and len(value) >= 12
    return len(value) >= 8 and (unusual or bool(match["quoted"]) or len(value) >= 16 or match["label"].endswith("="))
