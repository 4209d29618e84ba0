from concurrent.futures import ThreadPoolExecutor

from tests.support.clips import Study, receiver, storescu


def test_clips_that_reach_two_replicas_at_once_are_joined_once(cluster, tmp_path):
    study = Study(tmp_path)
    files = [study.clip(0, 9), study.clip(9, 18), study.clip(21, 28), study.still(13)]

    with cluster.replica("report"), receiver(cluster, tmp_path) as room:
        with ThreadPoolExecutor(len(files)) as pool:
            list(pool.map(lambda path: storescu(room.port, path), reversed(files)))
        found, report = study.joined(cluster, clips=3, stills=1)

    assert [clip.span for clip in report.clips] == [(0, 9), (9, 18), (21, 28)]
    assert [photo.span for photo in report.photos] == [(12.5, 13.5)]
    assert list(cluster.client.procedures(has_waiting_clips=True)) == []
    cluster.client.delete(found.id)
    assert not [
        each for each in report.clips if cluster.rows("ingest_chunks", procedure_id=each.id)
    ]
