from judgecal.report import progress


def test_the_first_few_replies_forecast_nothing(monkeypatch, capsys):
    clock = iter([0, 10, 20])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    show = progress.PlainLines()
    show(1, 300)
    show(200, 300)
    assert capsys.readouterr().err.splitlines() == [
        "1 of 300 replies",
        "200 of 300 replies, 10.0 a second, about 10 s left",
    ]
