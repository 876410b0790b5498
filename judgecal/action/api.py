"""GitHub's REST API, with every way that it can fail turned into one error."""

import base64
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException

from judgecal.action.job import Job, annotate

ATTEMPTS = 4
FIRST_PAUSE = 0.5
TRANSIENT = (429, 500, 502, 503, 504)


class GitHubError(Exception):
    """Never holds an address, since a signed one is a credential."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


@contextmanager
def calling_github() -> Iterator[None]:
    """A rate limit often comes as 403, which is kept for a permission that the job lacks."""
    try:
        yield
    except RateLimitExceededException as error:
        raise GitHubError("rate limit", 429) from error
    except GithubException as error:
        raise GitHubError(f"HTTP {error.status}", error.status) from error
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status == 403 and "rate limit" in error.response.text.lower():
            raise GitHubError("rate limit", 429) from error
        raise GitHubError(f"HTTP {status}", status) from error
    except (httpx.HTTPError, OSError) as error:  # PyGithub passes on requests' OSErrors
        raise GitHubError(type(error).__name__) from error


@contextmanager
def or_warn(failure: str, remedy: str) -> Iterator[None]:
    """Trouble with publishing a verdict never changes it."""
    try:
        with calling_github():
            yield
    except GitHubError as error:
        annotate("warning", f"{failure} ({error}). {remedy}")


def pause(attempt: int) -> None:
    time.sleep(FIRST_PAUSE * 2**attempt)


class Api:
    """PyGithub, and httpx for bytes: PyGithub decodes every body as text."""

    def __init__(self, job: Job, token: str) -> None:
        self.job = job
        base_url = job.env["GITHUB_API_URL"]
        self._url = f"{base_url}/repos/{job.repository}"
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(timeout=60)
        self._github = Github(
            auth=Auth.Token(token) if token else None,
            base_url=base_url,
            per_page=100,
            lazy=True,
            seconds_between_requests=None,
            seconds_between_writes=None,
            # A POST that failed may still have made its comment, so it is never sent blindly again.
            retry=GithubRetry(
                total=ATTEMPTS - 1,
                backoff_factor=FIRST_PAUSE,
                allowed_methods={"GET", "PATCH", "DELETE"},
                max_rate_limit_wait=60,
            ),
        )
        self.repo = self._github.get_repo(job.repository)

    def close(self) -> None:
        self._github.close()
        self._http.close()

    def send(self, method: str, url: str, **options: Any) -> httpx.Response:
        """Only for requests that are safe to repeat."""
        with calling_github():
            for attempt in range(ATTEMPTS - 1):
                try:
                    response = self._http.request(method, url, **options)
                    if response.status_code not in TRANSIENT:
                        break
                except httpx.TransportError:
                    pass
                pause(attempt)
            else:
                response = self._http.request(method, url, **options)
            return response if response.is_redirect else response.raise_for_status()

    def file_at(self, sha: str, path: Path) -> bytes | None:
        """None where that commit has no such path."""
        try:
            response = self.send(
                "GET",
                f"{self._url}/contents/{quote(path.as_posix())}?ref={sha}",
                headers={**self._headers, "Accept": "application/vnd.github.raw+json"},
                follow_redirects=True,
            )
        except GitHubError as error:
            if error.status == 404:
                return None
            raise
        return _file_in(response)

    def parents(self, sha: str) -> list[str]:
        try:
            with calling_github():
                return [parent.sha for parent in self.repo.get_git_commit(sha).parents]
        except GitHubError as error:
            if error.status != 404:
                raise
        with calling_github():
            return [parent.sha for parent in self.repo.get_commit(sha).parents]

    def artifact_zip(self, artifact_id: int) -> bytes:
        url = f"{self._url}/actions/artifacts/{artifact_id}/zip"
        signed = self.send("GET", url, headers=self._headers).headers.get("location", "")
        return self.send("GET", signed).content  # the storage refuses a token

    @cached_property
    def login(self) -> str:
        """Whom the token writes as. REST tells that only to a person's token."""
        try:
            with calling_github():
                return self._github.get_user().login
        except GitHubError:
            pass
        try:
            with calling_github():
                _, reply = self._github.requester.graphql_query("query { viewer { login } }", {})
                return f"{reply['data']['viewer']['login'].removesuffix('[bot]')}[bot]"
        except GitHubError:
            return "github-actions[bot]"

    @cached_property
    def is_public(self) -> bool:
        """True in doubt."""
        try:
            with calling_github():
                private = self.job.payload.get("repository", {}).get("private")
                return not (self.repo.private if private is None else private)
        except GitHubError:
            return True


def _file_in(response: httpx.Response) -> bytes:
    """A server that ignores the raw media type wraps the file in JSON."""
    if response.headers.get("content-type", "").startswith("application/json"):
        with suppress(ValueError):
            match response.json():
                case {"encoding": "base64", "content": str(content)}:
                    return base64.b64decode(content)
                case {"encoding": "none", "content": ""}:
                    raise GitHubError("the server left its content out")
    return response.content
