import domainbridge


def test_every_exported_name_loads_and_the_jobs_are_among_them():
    assert all(getattr(domainbridge, name).__name__ == name for name in domainbridge.__all__)
    assert {"adapt_files", "predict_file", "check_batches", "update_file", "TableOptions"} <= set(
        dir(domainbridge)
    )
