from collections import Counter

from judgecal.cli.demo import DEMO_SETTINGS
from judgecal.config.settings import Settings
from judgecal.data.labels import load_labels
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.prompt import load_prompt
from judgecal.prompts.template import bind


def test_the_demos_example_is_clean_and_balanced():
    settings = Settings.parse(DEMO_SETTINGS)
    labels, prompt = load_labels(settings.labels, settings), load_prompt(settings.judge)
    assert Counter(item.label for item in labels.items) == {"pass": 30, "fail": 30}
    assert (labels.warnings, labels.notes) == ((), ())
    assert not items_in_prompt(prompt, labels.items)

    item = labels.items[0]
    [message] = bind(prompt, labels).fill(item)
    assert all(
        text in message.content for text in (item.fields["policy"], item.input, item.outputs[0])
    )
