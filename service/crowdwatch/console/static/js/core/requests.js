// Hooks that hold the state of a request.

import { get, withQuery } from "./api.js";
import { useEffect, useRef, useState } from "./view.js";

/**
 * Loads when `keys` change, after `delayS`, and then every `everyS`. Gives `{data, error, reload}`.
 * Data is dropped when its keys change (unless `keep`) or a reload fails, so it is never outdated.
 */
export function useLoad(load, keys, { everyS, delayS = 0, keep = false } = {}) {
  const key = JSON.stringify(keys);
  const [result, setResult] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let wanted = true;
    const run = async () => {
      const outcome = await Promise.resolve()
        .then(load)
        .then((data) => ({ data }))
        .catch((error) => ({ error }));
      if (!wanted) return;
      setResult({ key, ...outcome });
      if (everyS) timer = setTimeout(run, everyS * 1000);
    };
    let timer = setTimeout(run, delayS * 1000);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [key, round]);
  return { ...(keep || result.key === key ? result : {}), reload: () => setRound((n) => n + 1) };
}

/** A list that grows by a page at each `more()`, which is null at its end. */
export function usePages(address, parameters, options) {
  const [wanted, setWanted] = useState(1);
  const list = useLoad(
    async () => {
      const items = [];
      let cursor = null;
      for (let pages = 0; pages < wanted && (cursor || !pages); pages++) {
        const page = await get(withQuery(address, { ...parameters, limit: 50, cursor }));
        items.push(...page.items);
        cursor = page.next;
      }
      return { items, cursor };
    },
    [address, parameters],
    options,
  );
  const more = () => {
    setWanted(wanted + 1);
    list.reload();
  };
  return { ...list, data: list.data?.items, more: list.data?.cursor ? more : null };
}

/** Something that a user starts. `run` does nothing while the last run is under way. */
export function useAction(action) {
  const [state, setState] = useState({});
  const running = useRef(false);
  const run = async (...values) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      setState({ result: await action(...values) });
    } catch (error) {
      setState({ error });
    } finally {
      running.current = false;
    }
  };
  return { ...state, run, reset: () => setState({}) };
}
