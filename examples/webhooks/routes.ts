import type { Database } from 'better-sqlite3';
import express, { type Request, type RequestHandler, type Router } from 'express';
import type { Once } from 'onceward';
import { idempotency } from 'onceward/express';
import { Webhook } from 'standardwebhooks';
import Stripe from 'stripe';

export interface Secrets {
  standard: string;
  stripe: string;
}

/** It comes before the guard, so that a forged request can neither use up a key nor read a kept answer. */
function verified(eventOf: (request: Request) => unknown): RequestHandler[] {
  const verify: RequestHandler = (request, response, next) => {
    try {
      request.body = eventOf(request);
    } catch {
      return void response.sendStatus(401);
    }
    next();
  };
  return [express.raw({ type: () => true }), verify];
}

/** Three kinds of webhook, each handled once. `handle` finds the event in `req.body`. */
export function webhookRoutes(once: Once<Database>, secrets: Secrets, handle: RequestHandler): Router {
  const standard = new Webhook(secrets.standard);
  const byStandard = verified(({ body, headers }) => standard.verify(body, headers as Record<string, string>));
  const byStripe = verified((request) =>
    Stripe.webhooks.constructEvent(request.body, request.get('stripe-signature') ?? '', secrets.stripe),
  );
  // The sender is the caller. Its id alone tells a repeat, since it may render the event anew for each delivery.
  const from = (sender: string, key: (request: Request) => (string | undefined)[]): RequestHandler =>
    idempotency(once, { effects: 'atomic', caller: () => sender, key, fingerprint: false });

  return express
    .Router()
    .post(
      '/standard',
      byStandard,
      from('standard', (request) => [request.get('webhook-id')]),
      handle,
    )
    .post(
      '/stripe',
      byStripe,
      from('stripe', ({ body }) => [body.id]),
      handle,
    )
    .post(
      '/cloudevents',
      byStandard,
      from('cloudevents', ({ body }) => [body.source, body.id]),
      handle,
    );
}
