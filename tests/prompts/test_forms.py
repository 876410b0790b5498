"""YAML message lists, GitHub's .prompt.yml, and the forms that are refused."""

import json

import openai
import pytest
import yaml

from judgecal.config.project import CheckSettings
from judgecal.config.resolve import resolve_check
from judgecal.config.settings import Settings
from judgecal.errors import InputError
from judgecal.prompts.parse import parse_prompt
from tests.prompts.samples import ROWS, in_order, sent

LIST = """# Support judge
- role: system
  content: >
    Grade the answer,
    fairly.
- {role: user, content: 'Q: Is it? A: It is.'}
- role: assistant
  content: "no"
- role: user
  content: |
    Q: {{input}}
    A: {{output}}
"""
SCHEMA = {
    "name": "grade",
    "strict": True,
    "schema": {"type": "object", "properties": {"verdict": {"type": "string"}}},
}
GITHUB = f"""name: Support judge
description: Grades answers
model: openai/gpt-4o-mini
modelParameters:
  temperature: 0.3
  maxTokens: 200
  topP: 0.9
responseFormat: json_schema
jsonSchema: |-
  {json.dumps(SCHEMA)}
messages:
  - role: system
    content: Grade the {{output}}, as in {{"verdict":"pass"}}. {{% and ${{input}} are text.
  - role: user
    content: |
      Q: {{{{input}}}}
      A: {{{{output}}}}
testData:
  - input: Hello?
evaluators:
  - name: Has a verdict
    string:
      contains: verdict
"""


def filled(messages, row):
    def fill(text):
        return text.replace("{{input}}", row["input"]).replace("{{output}}", row["output"])

    return [each | {"content": fill(each["content"])} for each in messages]


@pytest.mark.parametrize("name", ["judge.yaml", "judge.yml", "copy.md"])
@pytest.mark.parametrize("opening", ["", "---\n", "---\ntemperature: 0\n---\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_yaml_list_is_sent_as_its_messages(validate, server, name, opening, line_end):
    validate(name, (opening + LIST).replace("\n", line_end), ROWS)
    assert sent(server) == in_order(filled(yaml.safe_load(LIST), row) for row in ROWS)


def test_a_role_may_have_capitals():
    assert parse_prompt("- role: User\n  content: x", "a.yml").messages[0].role == "user"


@pytest.mark.parametrize(("name", "opening"), [("a.prompt.yml", ""), ("copy.md", "---\n")])
def test_a_prompt_yml_makes_the_request_that_the_sdk_would(validate, server, name, opening):
    validate(name, opening + GITHUB, ROWS, model=None)
    ours, server.calls = in_order(call.body for call in server.calls), []
    with openai.OpenAI(base_url=server.url, api_key="none") as client:
        for row in ROWS:
            client.chat.completions.create(
                model="gpt-4o-mini",
                messages=filled(yaml.safe_load(GITHUB)["messages"], row),
                temperature=0.3,
                max_tokens=200,
                top_p=0.9,
                response_format={"type": "json_schema", "json_schema": SCHEMA},
            )
    assert ours == in_order(call.body for call in server.calls)


def test_a_prompt_yml_s_json_mode_and_default_temperature(validate, server):
    text = "responseFormat: json_object\nmessages:\n- role: user\n  content: 'A: {{output}}'"
    report = validate("a.prompt.yml", text, ROWS)
    assert sent(server, "response_format")[0] == {"type": "json_object"}
    assert sent(server, "temperature")[0] == 1
    assert "sets no temperature" in report.to_markdown()
    with pytest.raises(InputError, match="no JSON mode"):
        validate("a.prompt.yml", text, ROWS, model="anthropic:simulated")


def test_a_workflow_may_say_who_serves_a_prompt_yml_s_model_but_not_change_it(save):
    files = {"judge": save("a.prompt.yml", GITHUB.replace("openai/", "acme/")), "labels": "a.csv"}

    def model(**settings):
        written = CheckSettings(Settings.parse(files | settings))
        return str(resolve_check(written, options_win=False).candidate.model)

    assert model(model="openrouter:acme/gpt-4o-mini") == "openrouter:acme/gpt-4o-mini"
    with pytest.raises(InputError, match="Remove one of the two"):
        model(model="openai:gpt-4o")
    with pytest.raises(InputError, match="Set `model` to say who serves it"):
        model()


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("a.prompty", "---\nname: a\nmodel:\n  api: chat\n---\nsystem:\nGrade.", "Prompty"),
        ("a.prompt", "---\nmodel: googleai/gemini\n---\nGrade {{output}}", "Dotprompt"),
        ("a.prompt", '{{role "system"}}Grade {{output}}', "Dotprompt"),
        ("a.yaml", "_type: prompt\ntemplate: 'Grade {output}'", "LangChain"),
        ("a.json", '{"input_variables": [], "_type": "prompt"}', "LangChain"),
        ("a.txt", '{"lc": 1, "type": "constructor", "kwargs": {"messages": []}}', "LangChain"),
        ("a.json", '[{% for t in turns %}{"role": "user"},{% endfor %}]', "Nunjucks"),
        ("a.txt", '[{"role": "user", "content": {{ output | dump }}}]', "Nunjucks"),
        ("a.j2", "{% for t in ts %}\n- role: user\n  content: x\n{% endfor %}", "generates"),
        ("a.jinja2", "# system:\nGrade.\n# user:\n{{ output }}", "prompt flow"),
        ("a.js", "export default ({output}) => `Grade ${output}`", "source code"),
        ("a.TS", "export const prompt = 'Grade {{output}}'", "source code"),
        ("a.toml", 'prompt = "Grade {{output}}"', "TOML"),
        ("a.yml", "system: Grade.\nuser: '{{output}}'", "YAML that is neither"),
        ("a.yml.j2", "system: Grade.\nuser: '{{ output }}'", "YAML that is neither"),
        ("a.yml", "Grade the answer.", "YAML that is neither"),
        ("a.yml", "tools: []\nmessages:\n- role: user\n  content: x", "YAML that is neither"),
        ("a.json", '{"prompt": "Grade {{output}}"}', "JSON that is neither"),
        ("a.json", '["Grade {{output}}"]', "JSON that is neither"),
    ],
)
def test_a_form_that_is_not_read_is_refused_by_name(name, text, form):
    with pytest.raises(InputError, match=f"{name} is .*{form}.*`judge-command`"):
        parse_prompt(text, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- role: user\n  content: {{output}}", "line 2: put a value that starts with a brace"),
        ("---\nkind: binary\n---\n- role: user\n  content: A: b", "line 5 is not valid YAML"),
        ("- &a {role: user, content: x}\n- *a", "aliases and tags"),
        ("- role: user\n  content: !include a.txt", "aliases and tags"),
        ("- role: user\n  content: x\n  content: y", "given twice"),
        ("- role: user\n  content: x\n  name: y", "message 1 is not a chat message"),
        (GITHUB.replace("topP", "topK"), "`topK` is not read"),
        (GITHUB.replace("json_schema", "yaml"), "set `responseFormat`"),
        (GITHUB.replace('"string"', '"text"'), "jsonSchema is not a valid JSON schema"),
        (GITHUB.replace("{{input}}", "{{ input }}"), "Remove its spaces"),
        (GITHUB.replace("{{input}}", "{{label}}"), "a label or a verdict"),
        (GITHUB.replace("openai/", "http://host/"), "publisher/name"),
    ],
)
def test_bad_yaml_is_refused(validate, text, message):
    with pytest.raises(InputError, match=message):
        validate("judge.yml", text, ROWS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.prompt", "Grade {{output}}"),
        ("a.md", "- Be fair.\n- role: none"),
        ("a.md", "Task: grade a chat such as\nmessages:\n  - role: user\n"),
    ],
)
def test_text_that_resembles_another_form_is_one_message(name, text):
    assert [each.content for each in parse_prompt(text, name).messages] == [text]
