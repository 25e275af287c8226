"""What a column's name says that it holds."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from mainloc_core.archive.options import ROLES, ReadOptions
from mainloc_core.text.folding import fold

# In order of preference, as `simplified` spells them.
_USUAL_NAMES = {
    "id": "id docid docno newsid articleid uuid guid 编号 文章id 新闻id",
    "url": "url link 链接 连接 网址 href",
    "title": """title headline contenttitle newstitle articletitle subject
        标题 新闻标题 文章标题 题目 题名 篇名 文章名称""",
    "body": """body content text contents article fulltext maintext newscontent articlecontent
        articlebody bodytext paragraphs html sentence sentences
        正文 内容 内文 全文 文本 新闻内容 新闻正文 文章内容 微博正文 段落""",
    "summary": "summary description abstract desc 摘要 简介 描述 intro digest 导语",
    "date": """published publishtime publishdate publishedat publisheddate publishedtime pubdate
        pubtime datepublished 发布时间 发布日期 发表时间
        date datetime datatime time timestamp createdat 日期 时间
        datepublish publicationdate releasetime releasedate 发表日期 发文时间 出版日期 见报日期
        发文日期 发稿时间 发稿日期 发帖时间 刊登日期 刊发日期 公布日期
        declaredate pubdt publishedday ptime createtime ctime 创建时间 updated 更新时间""",
    "outlet": """outlet 媒体名称 媒体 来源 文献来源 来源网站 发布媒体 报纸名称 报纸 公众号
        站点名称 网站名称 出处 publisher publication newspaper medianame sourcename source media
        sitename 站点 网站 site sourcedomain hostname domain""",
}
_USUAL = {
    name: (role, rank)
    for role, names in _USUAL_NAMES.items()
    for rank, name in enumerate(names.split())
}
USUAL_NAMES = frozenset(_USUAL)
# 信息标题 and news_text are usual names with a word added, and rank after all of those.
_QUALIFIER = re.compile(
    "^(?:信息|新闻|文章|报道|资讯|稿件|帖子|微博|舆情|原文|网页|正文|主|视频|笔记|博文|公告|webpage"
    "|news|article|post|story"
    "|report|doc|item|info|page|weibo|tweet|main|full|raw|clean|content|html)|(?<=..)(?:文本|zh|cn|str)$"
)
_QUALIFIED_RANK = 100
_NAME_PARTS = re.compile(r"[/|(（\[]|-(?=[^\x00-\x7f])")  # 标题/微博内容, Title-题名, 正文(全文)
is_beside_the_article = re.compile(
    r"comment|replies|user|author|related|recommend|keyword|tags|attachment"
    r"|image|photo|img|cover(?!age)|thumb|avatar"
    r"|评论|用户|作者|备注|关键|标签|相关|推荐|附件|声明",
    re.I,
).search
_ABOUT_THE_RECORD = ("", "meta", "metadata")
LONGEST_NAME = 60


class Columns(NamedTuple):
    """A record's own key for each role and each kept column, or None where it has none."""

    id: str | None
    title: str | None
    body: str | None
    date: str | None
    outlet: str | None
    url: str | None
    kept: tuple[str | None, ...]

    def __str__(self) -> str:
        return ", ".join(f"{role} = {key}" for role in ROLES if (key := getattr(self, role)))


@lru_cache(maxsize=4096)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(unicodedata.normalize("NFKC", name)))


@lru_cache(maxsize=4096)
def _role_and_rank(name: str) -> tuple[str | None, int]:
    """A role, or `summary`, which stands in for a body. A lower rank is preferred."""
    if simplified(name) in _USUAL:
        return _USUAL[simplified(name)]
    for part in map(simplified, _NAME_PARTS.split(name.rpartition(".")[2])):
        if usual := _USUAL.get(part) or _USUAL.get(_QUALIFIER.sub("", part)):
            return usual[0], usual[1] + _QUALIFIED_RANK
    return None, 0


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    return _role_and_rank(name)[0] if len(name) <= LONGEST_NAME and "://" not in name else None


def is_usual_name(name: str) -> bool:
    """As 正文 and 正文（续） are. One with a word added, such as `clean_text`, may be a copy."""
    return simplified(re.split("[(（]", name)[0]) in USUAL_NAMES


def keys_for(role: str, keys: Collection[str]) -> list[str]:
    """The keys whose names suit a role, best first: `id` comes before `_id` and `user.id`."""
    suitable = [key for key in keys if role_of(key) == role]
    return sorted(suitable, key=lambda key: (key.count("."), _role_and_rank(key)[1], len(key)))


def named_column(keys: Sequence[str], name: str) -> str | None:
    if name in keys:
        return name
    if name.lstrip("#").isdecimal():
        return dict(enumerate(keys, 1)).get(int(name.lstrip("#")))
    return next((key for key in keys if simplified(key) == simplified(name)), None)


@lru_cache(maxsize=256)
def choose_columns(
    keys: tuple[str, ...], options: ReadOptions, found: tuple[tuple[str, str | None], ...] = ()
) -> Columns:
    """By the flags and the names. A look at the values may have `found` a key for a role, or None.

    A nested key, as in `doc.title`, counts if it lies beside the text.
    """
    chosen = {role: named_column(keys, name) for role, name in options.named_columns.items()}
    chosen = {role: key for role, key in found if not key or key in keys} | chosen
    titled = {parent_of(key) for key in keys_for("title", keys)} - {*keys_for("outlet", keys)}
    holders = titled | set(map(parent_of, keys_for("body", keys)))
    free = [key for key in keys if key not in (*chosen.values(), *holders)]
    # The outermost of the keys for text and, among nested ones, one that has a title beside it.
    texts = [key for role in ("body", "summary", "title") for key in keys_for(role, free)]
    texts.sort(key=lambda key: (key.count("."), parent_of(key) not in titled))
    text = chosen.get("body") or next(iter(texts), "")
    beside = [key for key in free if parent_of(key) in (parent_of(text), *_ABOUT_THE_RECORD)]
    for role in ROLES:
        suitable = keys_for(role, beside) + (keys_for("summary", beside) if role == "body" else [])
        chosen.setdefault(role, next(iter(suitable), None))
    if not chosen["url"] and role_of(chosen["id"] or "") == "url":
        chosen["url"] = chosen["id"]
    if not options.id_column:
        chosen["id"] = chosen["id"] or chosen["url"]
    kept = tuple(named_column(keys, name) for name in options.keep_columns)
    return Columns(**chosen, kept=kept)


def parent_of(key: str) -> str:
    return key.rpartition(".")[0]
