"""The ids and name parts of the clinicians whom a document names."""

from endoparse.context import Context, Provider
from endoparse.export.document import Document


def find_endoscopist(context: Context) -> Provider | None:
    """`performing_provider`, unless `endoscopist` has since been changed to someone else."""
    known, written = context.performing_provider, context.endoscopist
    if written is None:
        return known
    if known and _is_named_by(known, written):
        return known
    return parse_provider(written)


def find_signer(document: Document) -> Provider | None:
    if document.signer and provider_name(document.signer):
        return document.signer
    # `signed_by` may be any text, which a provider's validation would refuse.
    return Provider.model_construct(family_name=document.signed_by) if document.signed_by else None


def provider_name(provider: Provider | None) -> str | None:
    """The name to show, or the id if there is no name."""
    return (provider.full_name or provider.id) if provider else None


def parse_provider(written: str) -> Provider:
    """Read HL7's `1234^Family^Given` or DICOM's `Family^Given`. Other text is one whole name."""
    parts = [each.strip() for each in written.split("^")]
    if len(parts) == 1 or not any(parts):
        return Provider(family_name=written)
    parts += [""] * 8
    if parts[0] and not parts[2] and not any(map(str.isdigit, parts[0])):
        return Provider(family_name=parts[0], given_name=parts[1] or None)
    identifier, family, given, middle = parts[:4]
    return Provider(
        id=identifier or None,
        authority=parts[8].partition("&")[0].strip() or None,
        family_name=family or None,
        given_name=f"{given} {middle}".strip() or None,
    )


def _is_named_by(provider: Provider, written: str) -> bool:
    if provider.id and provider.id == written.partition("^")[0]:
        return True
    names = [each for each in (provider.family_name, provider.given_name) if each]
    words = set(_words(written))
    return bool(names) and all(words.issuperset(_words(each)) for each in names)


def _words(name: str) -> list[str]:
    return name.casefold().replace("^", " ").replace(",", " ").split()
