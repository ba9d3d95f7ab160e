/** What a receipt can say of a change or a prompt. */
export const DELIVERY_STATES = ['queued', 'delivered', 'not_delivered', 'delivery_unknown'] as const;

export type DeliveryState = (typeof DELIVERY_STATES)[number];
