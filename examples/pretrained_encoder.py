"""Adapt on raw text through a pretrained model, which is downloaded on first use. The messages are made up."""

from messages import messages

from domainbridge import AutoAdapter, SourceOnly

emails, chats = messages("e-mail"), messages("chat", seed=1)

for name, model in (("words, unadapted", SourceOnly()), ("encoded and adapted", AutoAdapter(encoder="auto"))):
    model.fit(emails[["text"]], emails["topic"], X_target=chats[["text"]])
    print(f"Measured, {name}: {model.score(chats[['text']], chats['topic']):.1%}")
