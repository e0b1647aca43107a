"""What an SMTP failure means for the caller: whose fault it is, and whether the mail may have gone out."""

import ssl

from agent_skills_core import ErrorKind, SkillError
from aiosmtplib import (
    SMTPAuthenticationError,
    SMTPNotSupported,
    SMTPRecipientsRefused,
    SMTPResponseException,
)

LOGIN_REQUIRED = 530


def explain(error: Exception, *, data_started: bool) -> SkillError:
    """Translate a failure. Once the data is on its way, only a refusal proves that the server did not take it."""
    refused = isinstance(error, SMTPResponseException) and 400 <= error.code < 600
    if data_started and not refused:
        kind = ErrorKind.TIMEOUT if isinstance(error, TimeoutError) else ErrorKind.UNAVAILABLE
        message = "The SMTP server did not confirm the mail, which may have been sent. Check before sending it again."
        return SkillError(kind, message, applied=None)
    kind, message = diagnose(error)
    return SkillError(kind, f"Nothing was sent. {message}", applied=False)


def diagnose(error: Exception) -> tuple[ErrorKind, str]:
    """Name the cause of a failure that sent nothing."""
    match error:
        case SMTPRecipientsRefused(recipients=refusals):
            kind = ErrorKind.UNAVAILABLE if any(each.code < 500 for each in refusals) else ErrorKind.REJECTED
            return kind, f"The SMTP server refused every recipient: {'; '.join(dict.fromkeys(map(reply, refusals)))}"
        case SMTPResponseException(code=code) if code < 500:
            return ErrorKind.UNAVAILABLE, f"The SMTP server cannot take mail now: {reply(error)}"
        case SMTPAuthenticationError(code=code):  # The reply's text could repeat the credentials.
            return ErrorKind.UPSTREAM_AUTH, f"The SMTP server refused the login ({code}). Check username and password."
        case SMTPResponseException(code=code) if code == LOGIN_REQUIRED:
            return ErrorKind.UPSTREAM_AUTH, f"Check username, password and security. The server said: {reply(error)}"
        case SMTPResponseException():
            return ErrorKind.REJECTED, f"The SMTP server refused the mail: {reply(error)}"
        case SMTPNotSupported():
            return ErrorKind.REJECTED, "The SMTP server lacks SMTPUTF8: use addresses with only ASCII before the @."
        case TimeoutError():
            return ErrorKind.TIMEOUT, "The SMTP server did not answer in time. Check host, port and security."
        case OSError(__cause__=ssl.SSLError() as cause) if not isinstance(cause, ssl.SSLEOFError):
            return ErrorKind.MISCONFIGURED, f"TLS failed: {cause}. Check host, port, security and ca_file."
        case OSError():
            return ErrorKind.UNAVAILABLE, f"The connection failed: {error}. Check host and port, or try again later."
        case _:
            return ErrorKind.MISCONFIGURED, f"{error} Check port, security and username."


def reply(error: SMTPResponseException) -> str:
    """Quote the server on one line, without the bytes that were not UTF-8."""
    return " ".join([str(error.code), *error.message.encode(errors="replace").decode().split()])
