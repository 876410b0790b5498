"""One pull request comment and one issue for each judge, kept up to date."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from github.Issue import Issue
from github.IssueComment import IssueComment

from judgecal.action.api import ATTEMPTS, TRANSIENT, Api, GitHubError, calling_github, pause
from judgecal.action.inputs import Identity

BODY_LIMIT = 65_536 - 200
"""GitHub's limit, less room for the marker."""

Post = TypeVar("Post", Issue, IssueComment)


@dataclass(frozen=True)
class MarkedPost(Generic[Post]):
    """One of this judge's posts, with the settings and the run that wrote it."""

    post: Post
    variant: str
    run_id: int


@dataclass(frozen=True)
class ManagedPost(Generic[Post]):
    api: Api
    identity: Identity
    list_all: Callable[[], Iterable[Post]]
    create: Callable[[str], object]
    remove: Callable[[Post], object]

    def write(self, text: str, *, create: bool, inherits: Callable[[str], bool]) -> Post | None:
        """Returns the post if it was there already.

        `inherits` says whether an earlier run's post with other settings may be this step's.
        """
        body = self._body(text)
        for attempt in range(ATTEMPTS):
            # A job that has twice lost an inherited post to another makes its own.
            if ours := self._ours(inherits if attempt < 2 else lambda _: False):
                post = ours[0].post
                post.edit(body=body)
                # GitHub has no conditional edit, and another job may have chosen the same post.
                pause(attempt + 1)
                if post.id in (each.post.id for each in self._with_these_settings()):
                    return post
            elif ours is None or not create or self._try_to_create(body, attempt):
                break
        return None

    def replace_all(self, text: str) -> None:
        """Whatever settings they were made with."""
        for each in self._ours(lambda _: True) or ():
            each.post.edit(body=self._body(text))

    def _body(self, text: str) -> str:
        identity, run_id = self.identity, self.api.job.run_id
        return f"<!-- judgecal {identity.judge} {identity.variant} {run_id} -->\n{text}"

    def _ours(self, inherits: Callable[[str], bool]) -> list[MarkedPost[Post]] | None:
        """The likeliest first. None where a later run has already spoken."""
        posts, run_id = self._find(), self.api.job.run_id
        if any(each.run_id > run_id for each in posts):
            return None
        return [
            each
            for each in sorted(posts, key=lambda each: -self.identity.likeness(each.variant))
            if each.variant == self.identity.variant
            or (each.run_id < run_id and inherits(each.variant))
        ]

    def _try_to_create(self, body: str, attempt: int) -> bool:
        try:
            with calling_github():
                self.create(body)
        except GitHubError as error:
            if error.status not in (*TRANSIENT, None) or attempt == ATTEMPTS - 1:
                raise
            pause(attempt)
            return False
        # Finding and creating are two steps, and another run may have come between them.
        twins = sorted(self._with_these_settings(), key=lambda each: (each.run_id, -each.post.id))
        for twin in twins[:-1]:
            self.remove(twin.post)
        return True

    def _with_these_settings(self) -> list[MarkedPost[Post]]:
        return [each for each in self._find() if each.variant == self.identity.variant]

    def _find(self) -> list[MarkedPost[Post]]:
        marker = re.compile(rf"<!-- judgecal {self.identity.judge} (\w+) (\d+) -->")
        return [
            MarkedPost(post, found[1], int(found[2]))
            for post in self.list_all()
            if (found := marker.match(post.body or "")) and post.user.login == self.api.login
        ]


def write_comment(api: Api, identity: Identity, text: str, *, create: bool) -> None:
    pull = api.repo.get_issue(api.job.payload["pull_request"]["number"])
    managed = ManagedPost(
        api, identity, pull.get_comments, pull.create_comment, IssueComment.delete
    )
    if create:
        managed.write(text, create=True, inherits=lambda _: True)
    else:
        managed.replace_all(text)


def write_issue(
    api: Api,
    identity: Identity,
    title: str,
    text: str,
    *,
    alarm: bool,
    inherits: Callable[[str], bool],
) -> None:
    """Opens or updates the issue on an alarm, and otherwise closes it with the good news."""
    managed = ManagedPost(
        api,
        identity,
        lambda: api.repo.get_issues(state="open", creator=api.login),
        lambda body: api.repo.create_issue(title, body),
        lambda issue: issue.edit(state="closed", state_reason="not_planned"),
    )
    if (issue := managed.write(text, create=alarm, inherits=inherits)) and not alarm:
        issue.edit(state="closed", state_reason="completed")
