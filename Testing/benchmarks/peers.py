"""Plain FCM by the two Python peers, from voxels and mask to labels."""

import numpy as np

CLASSES, FUZZINESS, TOLERANCE, MOST_STEPS = 3, 2, 1e-4, 1000


def fuzzy_c_means(samples):
    from fcmeans import FCM

    model = FCM(n_clusters=CLASSES, m=FUZZINESS, error=TOLERANCE, max_iter=MOST_STEPS, random_state=0)
    model.fit(samples[:, None])
    return model.centers, model.u.argmax(axis=1)


def scikit_fuzzy(samples):
    import skfuzzy

    centers, memberships, *_ = skfuzzy.cmeans(
        samples[None], CLASSES, FUZZINESS, TOLERANCE, MOST_STEPS, seed=0
    )
    return centers, memberships.argmax(axis=0)


PEERS = {"fuzzy-c-means": fuzzy_c_means, "scikit-fuzzy": scikit_fuzzy}


def cluster_with(peer, voxels, mask):
    """Return the ascending centres and a label image."""
    labels = np.zeros(voxels.shape, np.uint8)
    centers, classes = peer(voxels[mask].astype(float))
    labels[mask] = classes + 1
    return np.sort(centers.ravel()), labels
