import express from 'express';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';
import { expect, onTestFinished, test } from 'vitest';
import { webhookRoutes } from '../../examples/webhooks/routes.js';
import { setUp, sqliteHarness } from '../support/databases.js';
import { listen } from '../support/frameworks/shared.js';
import { send } from '../support/http-client.js';

const secrets = { standard: `whsec_${btoa('a secret for tests')}`, stripe: 'whsec_for_tests' };

function signedAsStandard(secret, body, id) {
  const at = new Date();
  const signature = new Webhook(secret).sign(id, at, body);
  return { 'webhook-id': id, 'webhook-timestamp': Math.floor(at / 1000), 'webhook-signature': signature };
}

let deliveries = 0;
const SENDERS = {
  standard: (secret, body, id) => signedAsStandard(secret ?? secrets.standard, body, id),
  stripe: (secret, payload) => ({
    'Stripe-Signature': Stripe.webhooks.generateTestHeaderString({ payload, secret: secret ?? secrets.stripe }),
  }),
  cloudevents: (secret, body) => signedAsStandard(secret ?? secrets.standard, body, `delivery_${++deliveries}`),
};

test.each(Object.keys(SENDERS))(
  '%s: a forged event uses up no key, and a redelivered one is handled once',
  async (sender) => {
    const { once, book, ledger } = await setUp(sqliteHarness);
    const handle = ({ idempotency, body }, response) =>
      book(idempotency.tx, `${body.source} ${body.id}`).then(() => response.sendStatus(204));
    const { url, close } = await listen(express().use(webhookRoutes(once, secrets, handle)));
    onTestFinished(close);
    async function deliver(event, secret) {
      const body = JSON.stringify({ source: '/orders', ...event }, null, 2);
      const { status, replayed } = await send(url, {
        path: `/${sender}`,
        key: null,
        body,
        headers: SENDERS[sender](secret, body, event.id),
      });
      return replayed ? 'replayed' : status;
    }
    const forged = `whsec_${btoa('a guess')}`;
    expect([
      await deliver({ id: 'evt_1' }, forged),
      await deliver({ id: 'evt_1', pending_webhooks: 2 }),
      await deliver({ id: 'evt_1', pending_webhooks: 1 }),
      await deliver({ id: 'evt_1' }, forged),
      await deliver({ id: 'evt_2' }),
      await deliver({ id: 'evt_2', source: '/refunds' }),
    ]).toEqual([401, 204, 'replayed', 401, 204, sender === 'cloudevents' ? 204 : 'replayed']);
    expect(await ledger()).toEqual([
      '/orders evt_1',
      '/orders evt_2',
      ...(sender === 'cloudevents' ? ['/refunds evt_2'] : []),
    ]);
  },
);
