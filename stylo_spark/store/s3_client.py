"""The S3 client of this process, and its failures as errors that hold no credentials."""

import base64
import errno
import hashlib
import io
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any

import boto3
import urllib3.exceptions
from botocore import exceptions as boto
from botocore.config import Config
from botocore.parsers import ResponseParserError

from stylo_spark.errors import InputError, StyloError
from stylo_spark.store.entry import Archived, Changed

ATTEMPTS, CREDENTIAL_ATTEMPTS = 10, 4

_BROKEN_TRANSFER = (
    boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, boto.FlexibleChecksumError,
    boto.CredentialRetrievalError, ResponseParserError, urllib3.exceptions.HTTPError,
)  # fmt: skip
_WRONG_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "AuthorizationHeaderMalformed"}
# These may come as 403, but say nothing about the object that was asked for.
_NOT_THE_OBJECT = {"ExpiredToken", "TokenRefreshRequired", "RequestTimeTooSkewed"}

# By process, because a forked child must share neither its parent's connections nor a held lock.
_locks: dict[int, threading.Lock] = {}


def client() -> Any:
    """The client for this process and the AWS variables as they are now."""
    variables = tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    with _locks.setdefault(os.getpid(), threading.Lock()):
        return _new_client(os.getpid(), variables)


@lru_cache(maxsize=1)
def _new_client(*_cache_key: object) -> Any:
    given = os.environ.get("AWS_MAX_ATTEMPTS", "")
    attempts = max(1, int(given)) if given.isdecimal() else ATTEMPTS
    config = Config(
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=32,
        connect_timeout=10,
    )
    try:
        s3 = _session().client("s3", config=config)
    except ValueError:
        raise InputError("AWS_ENDPOINT_URL or the AWS region is not valid") from None
    s3.meta.events.register("needs-retry.s3", partial(_needs_retry, attempts))
    s3.meta.events.register("before-call.s3.DeleteObjects", _add_md5)
    return s3


def _session() -> boto3.Session:
    """boto3 waits one second, once, for the credentials of the machine's role, and then does without."""
    for _ in range(CREDENTIAL_ATTEMPTS):
        session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
        if session.get_credentials():
            return session
    raise boto.NoCredentialsError


def _add_md5(params: dict[str, Any], **_: Any) -> None:
    """Older servers insist on this checksum, which boto3 no longer sends."""
    digest = hashlib.md5(params["body"], usedforsecurity=False).digest()
    params["headers"]["Content-MD5"] = base64.b64encode(digest).decode()


def _needs_retry(most: int, attempts: int, response: Any, **_: Any) -> int | None:
    """Names three more failures for botocore to retry, by returning the seconds to wait."""
    pause = attempts - 1 if attempts < most else None
    # All threads share botocore's quota of retries, which a short outage would use up.
    if response is None or response[0].status_code in (500, 502, 503, 504):
        return pause
    reply = response[1]
    # DeleteObjects answers 200 and lists the keys that failed.
    if any(failure["Code"] in ("InternalError", "SlowDown") for failure in reply.get("Errors", ())):
        return pause
    # A body that the caller streams would be cut after botocore's last chance to retry.
    if "Body" in reply:
        try:
            reply["Body"] = io.BytesIO(reply["Body"].read())
        except _BROKEN_TRANSFER:
            if pause is None:
                raise
            return pause
    return None


@contextmanager
def requesting(verb: str, url: str) -> Iterator[Any]:
    """Gives the client, and turns its errors into those of files.py.

    Messages give S3's error code or the exception's class and never their text, which may quote keys.
    """
    try:
        yield client()
    except boto.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        raise refusal(verb, url, error.response.get("Error", {}).get("Code") or str(status), status) from None
    except _BROKEN_TRANSFER as error:
        raise StyloError(f"cannot {verb} {url}: S3 kept failing ({type(error).__name__})") from None
    except (boto.NoCredentialsError, boto.PartialCredentialsError):
        raise InputError(
            f"cannot {verb} {url}: no AWS credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_PROFILE"
        ) from None
    except boto.BotoCoreError as error:
        raise InputError(f"cannot {verb} {url}: check the AWS settings ({type(error).__name__})") from None


def refusal(verb: str, url: str, code: str, status: int = 0) -> Exception:
    """The error to raise for S3's error code and HTTP status."""
    if code in _WRONG_KEYS:
        return InputError(f"cannot {verb} {url}: S3 does not accept the credentials or region ({code})")
    if code == "NoSuchBucket" and verb != "read":
        return InputError(f"cannot {verb} {url}: there is no such bucket")
    if status == 404:
        return FileNotFoundError(errno.ENOENT, "No such object", url)
    if code == "InvalidObjectState":
        return Archived(errno.EACCES, "The object is archived", url)
    if code == "AccessDenied" or (status == 403 and code not in _NOT_THE_OBJECT):
        return PermissionError(errno.EACCES, f"S3 denied access ({code})", url)
    if status == 416:
        return EOFError(url)
    if status in (409, 412):
        return Changed(f"cannot {verb} {url}: it changed meanwhile")
    if code == "NotImplemented" and verb == "replace":
        return StyloError(f"cannot {verb} {url}: this server lacks the conditional PUT that commits need")
    return StyloError(f"cannot {verb} {url}: S3 answered {code}")
